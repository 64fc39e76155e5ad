Section - Things whose kind shows only when they are tried

A thing can be veiled or unveiled. A thing is usually unveiled.

First carry out inspecting a veiled thing: say "[description of the noun]" instead.

First for printing the things on the floor:
	let L be the list of things in the location;
	remove yourself from L;
	remove the list of unveiled containers from L;
	remove the list of unveiled supporters from L;
	remove the list of doors from L;
	if the number of entries in L > 0, say "There is [L with indefinite articles] on the floor.".
