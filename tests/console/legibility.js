// What is hard to read on this page: faint text, a word broken across lines, and anything wider than the window.
(page) => {
  document.body.replaceWith(new DOMParser().parseFromString(page, "text/html").body);
  document.querySelectorAll("details").forEach((each) => (each.removeAttribute("name"), (each.open = true)));
  const faults = new Set();
  const name = (element) => `${element.parentElement.className}>${element.localName}.${element.getAttribute("class") ?? ""}`;

  // A computed colour is rgb() in 0 to 255, or color(srgb) in 0 to 1.
  const parsed = (colour) => {
    const [red, green, blue, alpha = 1] = colour.match(/[\d.]+(e-?\d+)?/g).map(Number);
    return [...[red, green, blue].map((part) => (colour.startsWith("rgb") ? part / 255 : part)), alpha];
  };
  const over = (top, under, opacity = 1) => under.map((part, at) => part + (top[at] - part) * top[3] * opacity);
  const behind = (it) => (it ? over(parsed(getComputedStyle(it).backgroundColor), behind(it.parentElement)) : [1, 1, 1]);
  const opacity = (it) => (it ? getComputedStyle(it).opacity * opacity(it.parentElement) : 1);
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const luminance = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;

  const checked = new Set();
  const lineage = (it) => (it ? `${lineage(it.parentElement)} ${it.localName}.${it.getAttribute("class")}.${it.ariaCurrent}` : "");

  function checkContrast(element, pseudo) {
    if (checked.size === checked.add(lineage(element) + pseudo).size) return;
    const style = getComputedStyle(element, pseudo);
    const back = behind(element);
    const ink = over(parsed(element instanceof SVGElement ? style.fill : style.color), back, opacity(element));
    const ratio = Math.max(luminance(ink), luminance(back)) / Math.min(luminance(ink), luminance(back));
    if (ratio < 4.5) faults.add(`contrast ${ratio.toFixed(2)} of ${name(element)}${pseudo ?? ""}`);
  }

  const [texts, range] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), new Range()];
  while (texts.nextNode()) {
    const [text, element] = [texts.currentNode, texts.currentNode.parentElement];
    if (!text.data.trim() || element.localName === "title") continue;
    checkContrast(element); // also where it is hidden at this width
    range.selectNode(text);
    if (range.getClientRects().length < 2) continue;
    for (const word of text.data.matchAll(/(?<!\S)\p{L}{2,16}(?=[.,:]?(\s|$))/gu)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const tops = [...range.getClientRects()].map((each) => each.top);
      if (Math.max(...tops) > Math.min(...tops)) faults.add(`“${word[0]}” is broken in ${name(element)}`);
    }
  }
  document.querySelectorAll("input:not([type=hidden]), select, textarea").forEach((each) => checkContrast(each));
  document.querySelectorAll("[placeholder]").forEach((each) => checkContrast(each, "::placeholder"));
  for (const control of document.querySelectorAll(".card :is(input, select, textarea, button)")) {
    const edge = control.closest("label, .card").getBoundingClientRect().right;
    if (control.getBoundingClientRect().right > edge + 1) faults.add(`${name(control)} sticks out`);
  }
  if (document.documentElement.scrollWidth > innerWidth) {
    const widest = [...document.body.querySelectorAll("*")].findLast((each) => each.getBoundingClientRect().right > innerWidth);
    faults.add(`the page is wider than the window at ${widest ? name(widest) : "some text"}`);
  }
  return [...faults];
}
