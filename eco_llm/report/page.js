"use strict";
const { events, documents } = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const PAGE = 40;
const DAY = 864e5;
const HUES = [250, 45, 155, 320, 90, 20, 200];
const STANCES = ["negative", "neutral", "positive"];
const MOST_HOLDERS = 12;
const state = { event: null, argument: null, holder: null, groups: [], listed: 0 };

// Strings given as children become text nodes, so nothing from an article is ever markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

function tinted(element, argument) {
  if (argument) element.style.setProperty("--colour", argument.colour);
  return element;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const total = (groups) => groups.reduce((sum, group) => sum + group.length, 0);
const origin = (article) => [article.source, article.name, article.date].filter(Boolean).join(" · ");

// Offsets count code points, and JavaScript strings count UTF-16 units.
function slice(article, start, end) {
  article.points ??= /[\ud800-\udfff]/.test(article.text) ? Array.from(article.text) : article.text;
  const part = article.points.slice(start, end);
  return typeof part === "string" ? part : part.join("");
}

for (const event of events) {
  event.arguments.forEach((argument, rank) => {
    const hue = HUES[rank % HUES.length];
    argument.colour = `light-dark(oklch(0.5 0.13 ${hue}), oklch(0.78 0.11 ${hue}))`;
    argument.groups = argument.groups.map((group) =>
      group.map(([number, start, end, score, type, stance, holder, named]) => {
        const article = documents[number];
        const mention = { article, start, end, score, type, stance, holder, named, argument, text: slice(article, start, end) };
        mention.searchable = `${mention.text} ${holder ?? ""} ${origin(article)}`.replace(/\s+/g, " ").toLowerCase();
        (article.mentions ??= []).push(mention);
        return mention;
      }),
    );
    argument.count = total(argument.groups);
  });
}

function showEvent(event) {
  Object.assign(state, { event, argument: null, holder: null });
  const groups = event.arguments.flatMap((argument) => argument.groups);
  document.title = event.text;
  for (const part of ["#descriptor", "#opinions", "#arguments", "#holders", "#article"]) $(part).lang = event.language;
  $("#totals").textContent = `${counted(total(groups), "opinion")} found by a model in ${counted(event.documents, "document")}`;
  $("#failures").hidden = !event.failures.length;
  $("#failures summary").textContent = `${counted(event.failures.length, "document")} could not be mined`;
  $("#failures ul").replaceChildren();
  for (const [id, error] of event.failures) $("#failures ul").append(make("li", {}, `${id}: ${error}`));
  $("#score-filter").hidden = groups.every((group) => group[0].score === null);
  $("#legend").hidden = groups.every((group) => !group[0].stance);
  $("#arguments").replaceChildren(...[null, ...event.arguments].map((argument) => target(argument, groups)));
  pick(null);
}

// Split by stance where the model gives one.
function bar(mentions) {
  const counts = STANCES.map((stance) => [stance, mentions.filter((mention) => mention.stance === stance).length]).filter(([, count]) => count);
  const title = counts.map(([stance, count]) => `${count.toLocaleString("en")} ${stance}`).join(", ");
  const parts = counts.map(([stance, count]) => make("span", { className: stance, style: `flex:${count}` }));
  return make("span", { className: "bar", title, role: title ? "img" : null }, ...parts);
}

function target(argument, everything) {
  const mentions = (argument?.groups ?? everything).flat();
  const kind = argument?.kind === "event" ? "whole event" : argument?.kind;
  const label = make("span", {}, argument ? argument.text : "All opinions", kind && make("small", {}, ` ${kind}`));
  const stances = (argument || mentions[0]?.stance) && bar(mentions);
  if (argument && !mentions[0].stance) stances.style.width = `${(100 * argument.count) / state.event.arguments[0].count}%`;
  const count = make("b", {}, mentions.length.toLocaleString("en"));
  return tinted(make("button", { argument, onclick: () => pick(argument) }, label, count, stances), argument);
}

function showHolders(mentions) {
  const holders = [...Map.groupBy(mentions.filter((mention) => mention.named), (mention) => mention.holder)];
  holders.sort((a, b) => b[1].length - a[1].length);
  const buttons = holders.slice(0, MOST_HOLDERS).map(([name, held]) => {
    const onclick = () => {
      state.holder = state.holder === name ? null : name;
      for (const button of buttons) button.ariaPressed = button.name === state.holder;
      filter();
    };
    return make("button", { name, onclick, ariaPressed: false }, make("span", {}, name), make("b", {}, held.length.toLocaleString("en")), bar(held));
  });
  $("#who").hidden = !holders.length;
  $("#holders").replaceChildren(...buttons);
  $("#who p").textContent = holders.length > MOST_HOLDERS ? `Search for any of ${counted(holders.length - MOST_HOLDERS, "other")}.` : "";
}

// Arguments nest and overlap: the picked one is marked, then the most discussed that still fit.
function showDescriptor() {
  const { event, argument: picked } = state;
  const marked = [];
  for (const argument of [picked, ...event.arguments]) {
    const wanted = argument && (argument === picked || argument.kind !== "event");
    if (wanted && marked.every((other) => other.end <= argument.start || argument.end <= other.start)) marked.push(argument);
  }
  const parts = [];
  let at = 0;
  for (const argument of marked.sort((a, b) => a.start - b.start)) {
    const properties = { role: "button", className: argument === picked ? "picked" : "", onclick: () => pick(argument === picked ? null : argument) };
    const phrase = make("span", properties, argument.text, make("sup", {}, argument.count.toLocaleString("en")));
    parts.push(slice(event, at, argument.start), tinted(phrase, argument));
    at = argument.end;
  }
  $("#descriptor").replaceChildren(...parts, slice(event, at));
}

function pick(argument) {
  Object.assign(state, { argument, holder: null });
  for (const button of $("#arguments").children) button.ariaPressed = button.argument === argument;
  showDescriptor();
  showHolders((argument ? [argument] : state.event.arguments).flatMap((each) => each.groups.flat()));
  filter();
}

function filter() {
  const words = $("#search").value.toLowerCase().split(/\s+/);
  const lowest = Number($("#score").value);
  const passes = (mention) =>
    (mention.score ?? 1) >= lowest && (!state.holder || mention.holder === state.holder) && words.every((word) => mention.searchable.includes(word));
  state.groups = (state.argument ? [state.argument] : state.event.arguments)
    .flatMap((argument) => argument.groups.map((group) => group.filter(passes)))
    .filter((group) => group.length)
    .sort((a, b) => b[0].score - a[0].score);
  state.listed = 0;
  $("output").textContent = lowest.toFixed(2);
  $("#shown").textContent = `${counted(total(state.groups), "opinion")}, ${state.groups.length.toLocaleString("en")} distinct`;
  $("#opinions").replaceChildren();
  showTimeline(state.groups.flat());
  listMore();
}

function listMore() {
  const cards = state.groups.slice(state.listed, (state.listed += PAGE)).map(card);
  $("#opinions").append(...cards);
  $("#more").hidden = state.listed >= state.groups.length;
  return cards[0];
}

function card(group) {
  const [best] = group;
  const facts = [origin(best.article), best.score !== null && `score ${best.score.toFixed(2)}`].filter(Boolean).join(" · ");
  const details = [
    best.stance && make("span", { className: `stance ${best.stance}` }, [best.stance, best.type].filter(Boolean).join(" ")),
    (best.holder || best.stance) && make("span", { className: "holder" }, best.holder ?? "the author"),
  ];
  const item = make(
    "li",
    {},
    make("button", { className: "quote", onclick: () => openArticle(best) }, best.text),
    make("p", { className: "quiet" }, make("span", { className: "target" }, best.argument.text), ...details, facts),
  );
  if (group.length > 1) {
    const copies = make("details", { className: "copies quiet" }, make("summary", {}, `Appears ${group.length.toLocaleString("en")} times`));
    const fill = () => group.forEach((copy) => copies.append(make("button", { onclick: () => openArticle(copy) }, origin(copy.article))));
    copies.addEventListener("toggle", fill, { once: true });
    item.append(copies);
  }
  return tinted(item, best.argument);
}

function openArticle(current) {
  const { article } = current;
  const text = $("#article .text");
  text.replaceChildren();
  let at = 0;
  for (const mention of article.mentions.sort((a, b) => a.start - b.start)) {
    const mark = make("mark", { className: mention === current ? "current" : "", title: mention.argument.text }, mention.text);
    text.append(slice(article, at, mention.start), tinted(mark, mention.argument));
    at = mention.end;
  }
  text.append(slice(article, at));
  $("#article-name").textContent = article.name;
  const link = article.url ? make("a", { href: article.url, target: "_blank", rel: "noreferrer" }, "Original") : "";
  $("#article .quiet").replaceChildren([article.source, article.date].filter(Boolean).join(" · "), " ", link);
  $("#article").showModal();
  text.querySelector(".current").scrollIntoView({ block: "center" });
}

function showTimeline(mentions) {
  const days = mentions.filter((mention) => mention.article.date).map((mention) => Date.parse(mention.article.date) / DAY);
  $("#timeline").hidden = !days.length;
  if (!days.length) return;
  const first = days.reduce((a, b) => Math.min(a, b));
  const last = days.reduce((a, b) => Math.max(a, b));
  const step = Math.ceil((last - first + 1) / 60);
  const counts = Array(Math.floor((last - first) / step) + 1).fill(0);
  for (const day of days) counts[Math.floor((day - first) / step)]++;
  const name = (day) => new Date(day * DAY).toISOString().slice(0, 10);
  const most = Math.max(...counts);
  const column = (count, i) => make("div", { title: `${name(first + i * step)}: ${count}`, style: `height:${(100 * count) / most}%` });
  $(".bars").replaceChildren(...counts.map(column));
  const undated = mentions.length - days.length;
  const note = `up to ${counted(most, "opinion")} ${step > 1 ? `per ${step} days` : "a day"}${undated ? `; ${undated} without a readable date` : ""}`;
  $("figcaption").replaceChildren(...[name(first), note, name(last)].map((text) => make("span", {}, text)));
  $("#timeline").style.setProperty("--colour", state.argument?.colour ?? "");
}

if (events.length) {
  $("#events").hidden = events.length < 2;
  for (const event of events) $("#events").append(new Option(event.text || "(no event)"));
  $("#events").onchange = () => showEvent(events[$("#events").selectedIndex]);
  $("#search").oninput = $("#score").oninput = filter;
  $("#more").onclick = () => listMore().querySelector("button").focus();
  $("#article").onclick = (click) => click.target === $("#article") && $("#article").close();
  showEvent(events[0]);
}
