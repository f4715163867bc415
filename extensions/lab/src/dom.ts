/** Children that are text stay text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: object,
  ...children: (Node | string)[]
) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

export const button = (label: string, onclick: () => void) =>
  element("button", { className: "jp-mod-styled jp-mod-accept", onclick }, label);

export const notice = (...children: (Node | string)[]) =>
  element("div", { className: "ax-lab-notice" }, ...children);
