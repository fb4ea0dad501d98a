// Sends a form without leaving the page, so that a refusal loses nothing that was typed.

import { complaint, update } from "./live.js";

export function equipForms() {
  document.addEventListener("submit", send);
}

async function send(event) {
  const form = event.target;
  if (!form.matches(".action, #submit")) return;
  event.preventDefault();
  // A second press while the first is under way would do it twice.
  if (form.isSending) return;
  form.isSending = true;
  const refusal = document.querySelector("#refusal");
  try {
    const fields = new FormData(form);
    const body = form.matches("#submit") ? await withFiles(fields) : new URLSearchParams(fields);
    const response = await fetch(form.action, { method: "POST", body });
    refusal.textContent = response.ok ? "" : complaint(response, await response.text());
    if (response.ok) form.closest("details")?.removeAttribute("open");
    if (response.ok && form.matches("#submit, #delete form")) return location.assign(response.url);
  } catch {
    refusal.textContent = "The coordinator did not answer, so that may not have been done.";
  } finally {
    form.isSending = false;
  }
  update();
}

async function withFiles(fields) {
  const chosen = fields.getAll("files").filter((file) => file.name);
  const files = await Promise.all(chosen.map(async (file) => [file.name, await base64Of(file)]));
  return JSON.stringify({ ...Object.fromEntries(fields), files: Object.fromEntries(files) });
}

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });
}
