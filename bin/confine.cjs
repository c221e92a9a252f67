require('./load.cjs').load('confine');
