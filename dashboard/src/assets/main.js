import { equipCharts } from "./charts.js";
import { equipForms } from "./forms.js";
import { equipLegends } from "./legend.js";
import { stayLive } from "./live.js";
import { equipPlayers } from "./player.js";
import { equipSolutions } from "./solutions.js";

equipCharts();
equipForms();
equipLegends();
equipPlayers();
equipSolutions();
document.addEventListener("updated", equipPlayers);
if (document.body.dataset.link) stayLive();

const openMenus = () => document.querySelectorAll("details.menu[open]");
document.addEventListener("click", ({ target }) => {
  for (const menu of openMenus()) menu.open = menu.contains(target) && !target.closest("a");
});
document.addEventListener("keydown", ({ key }) => {
  for (const menu of key === "Escape" ? openMenus() : []) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

// A link from another site comes without the cookie, although the visitor may be signed in.
const signIn = document.querySelector("#sign-in");
if (signIn && (await (await fetch("/session")).json()))
  location.replace(signIn.elements.next.value);
