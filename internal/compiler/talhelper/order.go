package talhelper

import "slices"

// talhelper applies a role's patches, then a node's, then the global ones, and
// Lemnos goes from the cluster inwards. Most patches touch different fields, so
// the order matters only between those that clash.

// queues holds, for each node, the patches still to be placed and those that are.
type queues struct {
	waiting [][]*item
	done    [][]placed
	// holders lists the nodes that have a patch, by its key.
	holders map[string][]int
}

func (l *layout) placePatches() {
	q := &queues{done: make([][]placed, len(l.converted)), holders: map[string][]int{}}
	for i, c := range l.converted {
		q.waiting = append(q.waiting, slices.Clone(c.patches))
		for _, it := range c.patches {
			if !has(q.holders[it.key], i) {
				q.holders[it.key] = append(q.holders[it.key], i)
			}
		}
	}
	for it, need := q.next(); it != nil; it, need = q.next() {
		l.spread(it, need, need, func(in *layer) bool { return q.place(it, in) })
	}
}

// next returns a patch and the nodes for which nothing has to come before it. It
// prefers one that is ready on all its nodes, so that they can share it.
func (q *queues) next() (first *item, firstReady []int) {
	tried := map[string]bool{}
	for _, waiting := range q.waiting {
		if len(waiting) == 0 || tried[waiting[0].key] {
			continue
		}
		tried[waiting[0].key] = true
		ready, all := q.ready(waiting[0])
		if all {
			return waiting[0], ready
		}
		if first == nil {
			first, firstReady = waiting[0], ready
		}
	}
	return first, firstReady
}

func (q *queues) find(node int, it *item) int {
	return slices.IndexFunc(q.waiting[node], func(other *item) bool { return other.key == it.key })
}

func (q *queues) ready(it *item) (nodes []int, all bool) {
	all = true
	for _, i := range q.holders[it.key] {
		switch at := q.find(i, it); {
		case at < 0:
		case slices.ContainsFunc(q.waiting[i][:at], q.waiting[i][at].clashes):
			all = false
		default:
			nodes = append(nodes, i)
		}
	}
	return nodes, all
}

// place puts a patch in a layer, late if it must be, unless even that is too
// early for one of the layer's nodes. A node's own layer always takes it.
func (q *queues) place(it *item, in *layer) bool {
	for _, late := range []bool{false, true} {
		p := placed{item: it, in: in, late: late}
		if slices.ContainsFunc(in.members, func(i int) bool {
			own := q.waiting[i][q.find(i, it)]
			return slices.ContainsFunc(q.done[i], func(earlier placed) bool { return p.before(earlier) && own.clashes(earlier.item) })
		}) {
			continue
		}
		in.patches = append(in.patches, p)
		for _, i := range in.members {
			at := q.find(i, it)
			q.done[i] = append(q.done[i], placed{item: q.waiting[i][at], in: in, late: late})
			q.waiting[i] = slices.Delete(q.waiting[i], at, at+1)
		}
		return true
	}
	return false
}
