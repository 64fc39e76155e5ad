Section - One noun for every verb

A thing can be drinkable. A thing can be cuttable. A thing can be cookable.
A thing can be sharp. A thing can be palatable.
A thing has a number called heat style. [1 fries, 2 roasts, 3 grills]

Understand the commands "take", "drop", "open", "close", "examine", "enter" as something new.
Understand the commands "eat", "drink", "slice", "chop", "put", "insert", "lock", "unlock" as something new.
Understand "take [something]" as taking.
Understand "drop [something]" as dropping.
Understand "open [something]" as opening.
Understand "close [something]" as closing.
Understand "enter [something]" as entering.

After deciding the scope of the player:
	repeat with C running through closed containers in the location:
		if the heat style of C is 2, place the contents of C in scope.

Does the player mean taking something carried: it is unlikely.

[Inform offers the choices in an order that depends on how the player came into the room.]
Include (-
[ SortMatches i j swap;
	for (i = 1 : i < number_matched : i++)
		for (j = i : j > 0 && (match_list-->j).(+ serial +) < (match_list-->(j-1)).(+ serial +) : j = j - 1) {
			swap = match_list-->j; match_list-->j = match_list-->(j-1); match_list-->(j-1) = swap;
		}
];
-).
To sort the matches: (- SortMatches(); -).
Before asking which do you mean: sort the matches.

Section - Food shows its state in lists

To say cut of (T - a thing):
	say "[if the cut state of T is 1]sliced[else if the cut state of T is 2]chopped[otherwise]diced[end if]".
To say cooking of (T - a thing):
	say "[if the cooked state of T is 1]fried[else if the cooked state of T is 2]roasted[else if the cooked state of T is 3]grilled[otherwise]burned[end if]".
Definition: a thing is raw if it is cookable and it is not palatable and the cooked state of it is 0.

Before printing the name of a thing (called T) while listing contents or printing the things on the floor:
	if T is raw, say "raw ";
	if the cut state of T > 0, say "[cut of T] ";
	if the cooked state of T > 0, say "[cooking of T] ".

Section - Examining

Inspecting is an action applying to one visible thing.
Understand "examine [something]" as inspecting.
Carry out inspecting:
	if the noun is a direction, say "You see nothing unexpected in that direction." instead;
	say "[description of the noun] ";
	if the noun is a container or the noun is a door:
		if the noun is closed, say "It is closed." instead;
		say "It is open. ";
	if the noun is a container or the noun is a supporter:
		if the first thing held by the noun is nothing, say "It's empty." instead;
		say "[if the noun is a container]In[otherwise]On[end if] [the noun] [if the number of things held by the noun is 1]is[otherwise]are[end if] [contents of the noun]."

Section - Eating and drinking

Consuming is an action applying to one thing.
Understand "eat [something]" as consuming.
Carry out consuming:
	if the noun is raw, say "You should cook [the noun] first." instead;
	if the cooked state of the noun is 4, say "That's plainly inedible." instead;
	if the noun is not palatable and the cooked state of the noun is 0, say "That's plainly inedible." instead;
	if the noun is not carried, say "You need to take [the noun] first." instead;
	say "You eat [the noun]. Not bad.";
	now the noun is nowhere.

Sipping is an action applying to one thing.
Understand "drink [something]" as sipping.
Carry out sipping:
	if the noun is not drinkable, say "You cannot drink [the noun]." instead;
	if the noun is not carried, say "You should take [the noun] first." instead;
	say "You drink [the noun]. Not bad.";
	now the noun is nowhere.

Section - Cutting and cooking

Slicing is an action applying to one thing.
Chopping is an action applying to one thing.
Dicing is an action applying to one thing.
Understand "slice [something]" as slicing.
Understand "chop [something]" as chopping.
Understand "dice [something]" as dicing.
Carry out slicing: cut in style 1 saying "slice".
Carry out chopping: cut in style 2 saying "chop".
Carry out dicing: cut in style 3 saying "dice".

To cut in style (N - a number) saying (V - a text):
	let the blade be the first thing held by the player;
	while the blade is a thing and the blade is not sharp:
		now the blade is the next thing held after the blade;
	if the noun is not cuttable:
		say "Can only cut cuttable food.";
	else if the cut state of the noun > 0:
		say "[The noun] has already been [cut of the noun].";
	else if the blade is nothing:
		say "Cutting something requires something sharp like a knife.";
	else if the noun is not carried:
		say "You need to take [the noun] first.";
	otherwise:
		now the cut state of the noun is N;
		say "You [V] [the noun] using [the blade]."

Definition: a thing is hot if the heat style of it > 0.

Cooking is an action applying to one thing.
Understand "cook [something]" as cooking.
Carry out cooking:
	if the noun is not cookable, say "[The noun] is not cookable." instead;
	let the source be a random hot thing in the location;
	if the source is nothing, say "Cooking requires a source of heat." instead;
	if the noun is not carried and the holder of the noun is not the source:
		say "[The noun] has to be in your inventory or placed on or in a source of heat." instead;
	if the cooked state of the noun > 0:
		say "You cook the already [cooking of the noun] [noun] using [the source]. It is burned now!";
		now the cooked state of the noun is 4;
	otherwise:
		let N be the heat style of the source;
		now the cooked state of the noun is N;
		say "You [if N is 1]fry[else if N is 2]roast[otherwise]grill[end if] [the noun] using [the source]."

Section - Putting things away

Setting down is an action applying to one thing.
Understand "put [something]" as setting down.
Carry out setting down:
	let the target be a random supporter in the location;
	if the target is nothing, say "What do you want to put [the noun] on?" instead;
	say "(on [the target]) ";
	if the noun is fixed in place, say "[The noun] is fixed in place." instead;
	try putting the noun on the target.

Stowing is an action applying to one thing.
Understand "insert [something]" as stowing.
Carry out stowing:
	let the target be a random container in the location;
	if the target is nothing, say "What do you want to insert [the noun] in?" instead;
	say "(in [the target]) ";
	if the noun is fixed in place, say "[The noun] is fixed in place." instead;
	try inserting the noun into the target.

Section - Locks, which no key fits

Securing is an action applying to one thing.
Understand "lock [something]" as securing.
Carry out securing: refuse the lock saying "lock".

Unsecuring is an action applying to one thing.
Understand "unlock [something]" as unsecuring.
Carry out unsecuring: refuse the lock saying "unlock".

To refuse the lock saying (V - a text):
	if the noun is a container or the noun is a door:
		say "What do you want to [V] [the noun] with?";
	otherwise:
		say "That doesn't seem to be something you can [V]."
