// What is on the screen until the app is: the last known list, or why the app cannot start.

const cover = document.getElementById("cover");
const message = cover.querySelector("p");
const list = cover.querySelector("ul");

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** `rows` are pairs of a routine's name and a line about it. */
export function showList(rows) {
  for (const [name, about] of rows) {
    list.appendChild(element("li", "")).append(element("b", name), element("small", about));
  }
}

export function say(text) {
  message.setAttribute("role", "status");
  message.textContent = text;
}

export function stop(text) {
  message.setAttribute("role", "alert");
  message.textContent = text;
  document.body.append(cover);
}

export function lift() {
  cover.remove();
  list.replaceChildren();
}
