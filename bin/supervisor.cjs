require('./load.cjs').load('supervisor');
