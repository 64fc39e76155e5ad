"""Every word of the engine's verbs and replies, for a new game's vocabulary."""

ENGINE_WORDS = """
! 's ( ) , . : ? a already an and any are as bad be been burned can can't cannot carrying chop chopped close closed
cook cookable cooking cut cuttable cutting dice diced direction do doesn't drink drop east eat empty enter examine far
first fixed floor food fried from fry go got grill grilled ground has have haven't heat here i in inedible insert into
inventory is isn't it knife like lock mean more must name need north not nothing now of on only open or passes pick
place placed plainly put raw requires restart revealing roast roasted see seem sharp should slice sliced something
source south substantial such take that the there thing time to understood unexpected unlock up using wait want
wanting way west what which with you your
"""
