"""Stated limits, well above real use. Past one, dslc refuses quickly and says which."""

MAX_SPEC_BYTES = 1_000_000
MAX_SPEC_TOKENS = 250_000  # names, numbers and signs
MAX_NESTING = 60  # levels of one statement's syntax tree; a flat chain of any length is one level
MAX_NUMBER_LENGTH = 1_000  # characters of one number, in a spec or in a data file
MAX_SYNTAX_ERRORS = 100
MAX_CSV_BYTES = 100_000_000  # of a file that a spec reads
MAX_CSV_ROWS = 1_000_000  # of a file that a spec reads

MAX_SET_SIZE = 1_000_000  # members of a set that is gone through one by one

MAX_WORK = 20_000_000_000  # simple operations of one evaluation, as estimated beforehand
MAX_LOOP_LENGTH = 2_000_000  # terms of one sum, or elements of one computed array
MAX_NUMBERS_HELD = 20_000_000  # positions of the loops inside one term or one row
MAX_OPEN_SEARCH = 20_000  # values of a search that each take an average, or that has no end
MAX_TABLE_ROWS = 100_000
MAX_LISTED_ACTIONS = 10_000  # that `risks` lists
MAX_UNROLLED_LATENTS = 500  # elements of an array that is averaged over one by one
MAX_JOINT_STATES = 2_000_000  # combinations of finite variables that are summed over together
MAX_SAMPLED_PARAMETERS = 60  # unknowns that the data bear on, once closed forms are used up
SAMPLING_TOLERANCE = 1e-3  # relative; sampling stops there, or when its budget is spent

MAX_ARRAY_SIZE = 1_000_000  # elements
MAX_CASES = 1_000  # of one `match`, table or chain of `else if`
MAX_DEPTH = 120  # of an expression with its `let`s written out
MAX_EXPONENT = 1e15
MAX_CHECK_ERRORS = 100
MAX_EXACT_PRODUCT = 200_000  # bits of a product of exact numbers
MAX_UNROLLED_NODES = 100_000  # of nested `for`s over small sets, written out
MAX_SEARCH_WORK = 30_000  # nodes visited to find the witnesses of one statement; then it passes
