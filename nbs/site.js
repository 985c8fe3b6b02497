// What Quarto's pages lack: search by words, figures that enlarge, and access by keyboard.
const root = new URL(".", document.currentScript.src);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function actAsButton(node) {
  Object.assign(node, { tabIndex: 0, role: "button" });
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    node.click();
  });
}

function addSearch() {
  const onload = () =>
    PagefindComponents.configureInstance("default", { ranking: { metaWeights: { name: 20 } } });
  document.head.append(
    make("link", { rel: "stylesheet", href: new URL("pagefind/pagefind-component-ui.css", root) }),
    make("script", { src: new URL("pagefind/pagefind-component-ui.js", root), onload }),
  );
  document.body.append(make("pagefind-modal"));
  const place = make("div", { className: "search-button" });
  place.innerHTML = "<pagefind-modal-trigger hide-shortcut></pagefind-modal-trigger>";
  document.querySelector(".navbar-container").append(place);
}

// On a phone the figure opens at its full size, and is panned.
function enlarge(image) {
  const dialog = make("dialog", { className: "enlarged" });
  dialog.append(make("button", { textContent: "Close" }));
  dialog.append(make("img", { src: image.src, alt: image.alt }));
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

// A row's label stays in view while the table is swiped. Where first cells repeat, it takes two.
function holdRowLabels(table) {
  const first = all("tbody tr", table).map((row) => row.cells[0]?.textContent);
  const count = new Set(first).size < first.length ? 2 : 1;
  for (const { cells } of table.rows) {
    [...cells].slice(0, count).forEach((cell, at) => {
      cell.classList.add("row-label");
      cell.style.left = `${at * cells[0].getBoundingClientRect().width}px`;
    });
  }
}

addSearch();
all("#quarto-sidebar a.sidebar-item-text[data-bs-toggle]").forEach(actAsButton);
for (const image of all("main .cell-output-display img, main figure img")) {
  actAsButton(image);
  image.addEventListener("click", () => enlarge(image));
}
for (const table of all("main table")) {
  new ResizeObserver(() => holdRowLabels(table)).observe(table);
}
for (const command of all(".install code")) {
  command.textContent = `pip install ${document.getElementById("wheel").href}`;
}
