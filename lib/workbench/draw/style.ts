/** The colours of pictures. */

/** Each stands out on a white page and on a near-black one. */
export const HUES = {
  model: "#6172f3",
  decision: "#d98a0b",
  person: "#e0569b",
  tool: "#0e9fbd",
  data: "#7d8899",
  loop: "#9b6bf2",
  taken: "#1fa35c",
  failed: "#e5484d",
  waiting: "#d98a0b",
} as const;

export const SURFACES = {
  light: { page: "#ffffff", ink: "#1b2230", faint: "#586275", frame: "#e2e6ec", tint: 0.1 },
  dark: { page: "#0f131a", ink: "#e8ecf3", faint: "#a3adbf", frame: "#29303c", tint: 0.18 },
} as const;
