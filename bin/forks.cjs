#!/usr/bin/env node
require('./load.cjs').load('forks', process.argv[2]);
