/** The package's version. Files record it for information only. */
export const RELEASE = "0.1.0";
