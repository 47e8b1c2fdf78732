package diag

import (
	"strconv"
	"strings"
)

// Path names a field as Kubernetes does: spec.workers[0].labels[rack].
type Path string

// Child returns the path of a field of p.
func (p Path) Child(name string) Path {
	if p == "" {
		return Path(name)
	}
	return p + "." + Path(name)
}

// Index returns the path of an item of the list p.
func (p Path) Index(i int) Path { return p.Key(strconv.Itoa(i)) }

// Key returns the path of an entry of the map p.
func (p Path) Key(key string) Path { return p + "[" + Path(key) + "]" }

// Parent returns the path of what holds p, which is empty at the top.
func (p Path) Parent() Path {
	separator := "."
	if strings.HasSuffix(string(p), "]") {
		separator = "["
	}
	return p[:max(0, strings.LastIndex(string(p), separator))]
}

// Contains reports whether q is p or lies inside it.
func (p Path) Contains(q Path) bool {
	rest, ok := strings.CutPrefix(string(q), string(p))
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
