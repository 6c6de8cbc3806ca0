// Search, item pages and comparison.
// A custom element starts by itself both in a report and in a JupyterLab output.
const SIGNS = { positive: "Praised", negative: "Criticised" };
const LISTED = 50;
const COMPARED = 4;
const MIN_VISIBLE_HEIGHT = 300; // pixels of an item's page that show its title and its first findings
const inReport = !document.getElementById("jupyter-config-data");

const ARTICLE = "the|a|an|le|la|les|el|los|las|il|der|die|das";
const words = (text) => normalizeText(text).replaceAll("'", "").replace(/[^\p{L}\p{N}\p{M}]+/gu, " ").trim();
// "The Shining", "Shining, The" and "Shining, The (1980)" are all "shining".
const stripTitle = (title) => normalizeText(title).replace(/\s*\([^()]*\)$/, "")
  .replace(new RegExp(`^(?:${ARTICLE})\\s+|,\\s*(?:${ARTICLE})\\s*$`), "");
const bare = (title) => words(stripTitle(title));
const percent = (share) => `${share > 0 && share < 0.005 ? "<1" : Math.round(100 * share)}%`;
const chips = (list) => list.length > 0 &&
  make("p", { className: "words" }, make("small", { className: "faint" }, "Key words: "), list.flatMap((word) => [make("span", {}, word), " "]));

const bar = (item) =>
  make("span", { className: "bar", title: "Praise against criticism" }, Object.keys(SIGNS).map((sign) =>
    make("i", { className: sign, style: `flex:${item[sign].clauses}` })));

const ORDERS = {
  reviews: (a, b) => a.tooFew - b.tooFew || b.reviews - a.reviews,
  praise: (a, b) => a.tooFew - b.tooFew || b.balance - a.balance,
  criticism: (a, b) => a.tooFew - b.tooFew || a.balance - b.balance,
  title: (a, b) => a.bare.localeCompare(b.bare),
};

customElements.define("item-explorer", class extends HTMLElement {
  connectedCallback() {
    if (this.items) return;
    Object.assign(this, JSON.parse(this.querySelector("script").textContent));
    for (const item of this.items) {
      item.bare = bare(item.title);
      item.keyWords = [...new Set([...item.words, ...item.positive.words, ...item.negative.words])];
      // A full stop keeps a phrase from matching across two fields.
      item.nameText = normalizeText(`${item.title}. ${item.id}`);
      item.searchText = normalizeText([item.nameText, ...item.keyWords].join(". "));
    }
    this.search = this.querySelector("input");
    this.order = this.querySelector("select");
    this.search.oninput = this.order.onchange = () => {
      this.limit = LISTED;
      this.list();
      this.querySelector(".results").scrollTop = 0;
      if (inReport) history.replaceState(null, "", this.formatAddress(this.chosen));
    };
    this.search.onkeydown = (event) => {
      if (event.key === "Enter" && !event.isComposing && this.hits.length) this.open(this.hits.slice(0, 1));
    };
    this.limit = LISTED;
    this.follow();
    addEventListener("hashchange", () => this.follow());
  }

  // The address names the chosen items and the query, so a page can be bookmarked and Back works.
  formatAddress(items) {
    const address = new URLSearchParams(items.map((item) => ["item", item.id]));
    if (this.search.value.trim()) address.set("q", this.search.value.trim());
    return `#${address}`;
  }

  follow() {
    const address = new URLSearchParams(location.hash.slice(1));
    const ids = address.getAll("item");
    const named = ids.map((id) => this.items.find((item) => item.id === id)).filter(Boolean);
    this.search.value = address.get("q") ?? "";
    this.draw(named);
    if (ids.length > named.length) {
      this.querySelector(".view").prepend(make("p", { className: "note" }, "That item has no page in this report."));
    }
    if (ids.length) {
      this.scrollIntoView();
      this.revealResult();
    }
  }

  // isComparing: the user may add further items, so the list stays on screen too.
  open(items, isComparing = false) {
    if (inReport) history.pushState(null, "", this.formatAddress(items));
    this.draw(items);
    if (!isComparing) this.revealResult();
    else if (!this.isResultVisible()) this.querySelector(".results").scrollIntoView();
  }

  isResultVisible() {
    const { top } = this.querySelector(".view").getBoundingClientRect();
    return top >= 0 && top + MIN_VISIBLE_HEIGHT <= (visualViewport?.height ?? innerHeight);
  }

  revealResult() {
    if (!this.isResultVisible()) this.querySelector(".view").scrollIntoView();
  }

  list() {
    const typed = this.search.value;
    const [whole, exact] = [words(typed), bare(typed)];
    this.patterns = parseQuery(exact ? stripTitle(typed) : typed);
    const has = (text) => matchesAll(text, this.patterns);
    const closeness = (item) => whole &&
      8 * (words(item.title) === whole || words(item.id) === whole) + 4 * (item.bare === exact) +
      (has(item.nameText) && 1 + 2 * item.bare.startsWith(exact));
    this.hits = this.items.filter((item) => has(item.searchText))
      .map((item) => [closeness(item), item])
      .sort(([x, a], [y, b]) => y - x || ORDERS[this.order.value](a, b)).map(([, item]) => item);
    const rows = this.hits.slice(0, this.limit).map((item) => this.row(item));
    if (this.hits.length > this.limit) {
      const onclick = () => {
        const next = this.limit;
        this.limit *= 4;
        this.list();
        this.querySelectorAll(".results .title")[next].focus();
      };
      rows.push(make("li", {}, make("button", { onclick }, "Show more")));
    }
    this.querySelector(".results").replaceChildren(...rows);
    this.querySelector(".status").textContent = this.hits.length
      ? `${count(this.hits.length, "item")}. Choose one, or compare up to ${COMPARED}.`
      : "No item matches. Search matches whole words; hot* also matches longer ones.";
  }

  without(item) {
    return this.chosen.filter((other) => other !== item);
  }

  row(item) {
    const isChosen = this.chosen.includes(item);
    const highlight = (text) => highlightMatches(text, findMatches(text, this.patterns));
    // An item that matches other than by its title shows what matched.
    const otherMatches = matchesAll(normalizeText(item.title), this.patterns) ? []
      : [item.id, ...item.keyWords].filter((text) => text !== item.title && findMatches(text, this.patterns).length);
    return make("li", { className: isChosen ? "shown" : "" },
      make("button", { className: "title", value: `open ${item.id}`, onclick: () => this.open([item]) }, highlight(item.title),
        otherMatches.length > 0 && make("small", { className: "faint" }, " · ", highlight(otherMatches.join(", ")))),
      make("small", { className: "faint" }, count(item.reviews, "review")),
      item.tooFew ? make("small", { className: "faint few" }, item.read < item.reviews ? "too few read" : "too few") : bar(item),
      make("button", {
        className: "compare",
        value: `compare ${item.id}`,
        disabled: !isChosen && this.chosen.length >= COMPARED,
        onclick: () => this.open(isChosen ? this.without(item) : [...this.chosen, item], true),
      }, isChosen ? "Remove" : "Compare"));
  }

  // Until an item is chosen the first is on view, as an example that joins no comparison.
  draw(items) {
    const focused = this.contains(document.activeElement) && document.activeElement.closest("button")?.value;
    this.chosen = items;
    this.list();
    const single = items[0] ?? this.items.toSorted(ORDERS.reviews)[0];
    const view = items.length > 1
      ? [make("div", { className: "compared" }, items.map((item) => this.heading(item))),
         ...Object.keys(SIGNS).map((sign) => this.comparison(items, sign))]
      : [this.heading(single),
         make("div", { className: "columns" }, Object.keys(SIGNS).map((sign) => this.column(single, sign)))];
    this.querySelector(".view").replaceChildren(...view);
    if (focused) {
      ([...this.querySelectorAll("button")].find((button) => button.value === focused) ?? this.search).focus({ preventScroll: true });
    }
  }

  opens(item, filter, reviews, text) {
    const page = this.querySelector(".evidence-page");
    const address = () => `${page.getAttribute("href")}#${new URLSearchParams({ ...filter, item_id: item.id })}`;
    const link = make(reviews ? "a" : "span", reviews ? { className: "count", href: address(), target: page.target } : {}, text);
    link.onpointerdown = link.onfocus = () => (link.href = address()); // JupyterLab resolves the page's address late
    link.dataset.reviews = reviews;
    return link;
  }

  heading(item) {
    const isSample = item.read < item.reviews;
    const facts = [
      item.liked !== null && `${percent(item.liked)} positive`,
      item.rating !== null && `mean rating ${item.rating.toFixed(1)}`,
      !item.title.includes(item.id) && item.id,
    ];
    const remove = { className: "remove", value: `remove ${item.id}`, ariaLabel: `Remove ${item.title}`, onclick: () => this.open(this.without(item)) };
    return make("div", { className: "heading" },
      make("h3", {}, item.title),
      faint(isSample && `${count(item.reviews, "review")}, `,
        this.opens(item, {}, item.read, isSample ? `${number(item.read)} read` : count(item.read, "review")),
        ...facts.filter(Boolean).map((fact) => ` · ${fact}`)),
      item.tooFew
        ? make("p", { className: "note" }, `Too few reviews ${isSample ? "were read " : ""}to say what people think. Any remarks here are single ones.`)
        : bar(item),
      this.chosen.length > 1
        ? make("button", remove, "Remove")
        : [item.words.length > 0 && faint(`Mentioned more than elsewhere: ${item.words.join(", ")}`),
           item.plot && make("details", {}, make("summary", {}, "The plot summary"), faint(item.plot))]);
  }

  // A share of the item's reviews, marked if it departs from the other items' by more than chance.
  share(item, sign, [at, reviews, rest, isMarked]) {
    const filter = { aspect: this.aspects[at], polarity: sign };
    const tally = `${number(reviews)} of ${number(item.read)}${item.read < item.reviews ? " read" : ""}`;
    return [
      !item.tooFew && make("b", {}, isMarked && (reviews / item.read > rest ? "▲ " : "▼ "), percent(reviews / item.read), " "),
      make("small", { className: "faint" }, this.opens(item, filter, reviews, tally)),
    ];
  }

  column(item, sign) {
    const entries = item[sign].aspects.map((entry) => {
      const [at, , rest, isMarked, example] = entry;
      return make("div", { className: `aspect${isMarked ? " marked" : ""}` },
        make("h4", {}, make("span", { className: this.named[at] ? "" : "faint" }, this.aspects[at]),
          make("span", {}, this.share(item, sign, entry),
            rest !== null && !item.tooFew && make("small", { className: "faint" }, ` · others ${percent(rest)}`))),
        example && make("q", {}, example));
    });
    return make("section", { className: `column ${sign}` }, make("h3", {}, SIGNS[sign]),
      chips(item[sign].words), entries.length ? entries : faint("None was found."));
  }

  comparison(items, sign) {
    const entry = (item, at) => item[sign].aspects.find(([own]) => own === at) ?? [at, 0, null, false];
    const weight = (at) => items.reduce((sum, item) => sum + entry(item, at)[1] / (item.read || 1), 0);
    const rows = [...this.aspects.keys()].filter(weight)
      .sort((a, b) => this.named[b] - this.named[a] || weight(b) - weight(a))
      .map((at) => make("tr", {}, make("th", {}, this.aspects[at]), items.map((item) =>
        make("td", { className: entry(item, at)[3] ? "marked" : "" }, this.share(item, sign, entry(item, at))))));
    return make("section", { className: `column ${sign}` }, make("h3", {}, SIGNS[sign]),
      make("div", { className: "scroll" }, make("table", { className: "side-by-side" },
        make("thead", {}, make("tr", {}, make("th"), items.map((item) => make("th", {}, item.title)))),
        make("tbody", {}, rows))));
  }
});
