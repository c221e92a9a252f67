/** How long the page waits for an answer, and so the age at which the server refuses a press. */
export const PATIENCE_MS = 5000;
