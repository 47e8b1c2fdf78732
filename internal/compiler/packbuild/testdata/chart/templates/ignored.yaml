{{ fail "this file is ignored" }}
