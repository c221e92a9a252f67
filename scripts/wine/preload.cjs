// Wine sets TEMP itself. Ours has a space, an accent and brackets in its name.
process.env.TEMP = process.env.SCRATCH_FOLDER;
