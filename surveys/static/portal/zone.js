// Offers the device's time zone in place of the study's.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
for (const field of document.querySelectorAll("[data-detect-zone]")) {
  if (!field.options || [...field.options].some((option) => option.value === zone)) field.value = zone;
}
