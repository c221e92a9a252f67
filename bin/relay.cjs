require('./load.cjs').load('relay');
