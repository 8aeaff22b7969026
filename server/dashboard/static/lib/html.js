// lit-html inserts every interpolated value as text, so names and messages need no escaping.
export { html, nothing, render, svg } from "../vendor/lit-html/lit-html.js";
export { repeat } from "../vendor/lit-html/directives/repeat.js";
