// CommonJS, because only `require` loads on first use, without waiting, and can still be bundled.
// Releases after 12.0 need Node 22.
exports.loadSecretRules = () => require('@secretlint/secretlint-rule-preset-recommend').rules;
