// CommonJS, because only `require` loads on first use, without waiting, and can still be bundled.
exports.loadPriceLibrary = () => require('@pydantic/genai-prices');
