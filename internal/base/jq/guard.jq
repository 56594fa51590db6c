# These stand before every program. Each checks the size of what a built-in is
# about to make, and then calls it. The checks are in guard.go.

def _unguarded_tojson: tojson;
def tojson: _fits | _unguarded_tojson;

def _unguarded_tostring: tostring;
def tostring: _fits | _unguarded_tostring;

def _unguarded_add: add;
def add: _fits | _unguarded_add;
def add(f): [f] | add;

def _unguarded_flatten: flatten;
def flatten: _fits | _unguarded_flatten;

def _unguarded_flatten($depth): flatten($depth);
def flatten($depth): _fits | _unguarded_flatten($depth);

def _unguarded_join($separator): join($separator);
def join($separator): _fits | _multipliable($separator; length) | _unguarded_join($separator);

def _unguarded_setpath($path; $value): setpath($path; $value);
def setpath($path; $value): _reachable($path) | _unguarded_setpath($path; $value);

# gojq compiles @html and its kin to these names.
def _unguarded_html: @html;
def _tohtml: _fits | _unguarded_html;
def _unguarded_uri: @uri;
def _touri: _fits | _unguarded_uri;
def _unguarded_csv: @csv;
def _tocsv: _fits | _unguarded_csv;
def _unguarded_tsv: @tsv;
def _totsv: _fits | _unguarded_tsv;
def _unguarded_sh: @sh;
def _tosh: _fits | _unguarded_sh;
def _unguarded_base64: @base64;
def _tobase64: _fits | _unguarded_base64;

# Operators cannot be redefined, so guard.go rewrites them to use these.

def _times(l; r): r as $r | l as $l | _multipliable($l; $r) | $l * $r;
def _target(l): getpath(path(l) as $path | _reachable($path) | $path);
def _times_update(l; r): r as $r | _target(l) |= _times(.; $r);

.
