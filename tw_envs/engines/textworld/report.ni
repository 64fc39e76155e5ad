Section - Reporting the game's state after each turn

A thing has a number called serial. The serial of a thing is usually -1.
A room has a number called serial.
A thing has a number called cut state.
A thing has a number called cooked state.

To decide what number is the place code of (T - a thing):
	if T is a door, decide on -3;
	let H be the holder of T;
	if H is nothing, decide on -2;
	if H is the player, decide on -1;
	if H is a room, decide on -4 minus the serial of H;
	decide on the serial of H.

To say contents of (H - a thing): list the contents of H, as a sentence, tersely.

To report the state:
	say "<description>";
	try looking;
	say "</description><inventory>";
	try taking inventory;
	say "</inventory><state>[serial of the location]";
	repeat with T running through things:
		if the serial of T is at least 0:
			say " [serial of T] [place code of T] [if T is a locked container]2[else if T is a closed container or T is a closed door]1[otherwise]0[end if] [cut state of T] [cooked state of T]";
	say "</state>".

Last every turn: report the state.

Before taking inventory: say "Inventory. ".
