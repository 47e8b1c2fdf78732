package talhelper

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/diag"
)

// form is a short way to write something, which also has a plain way that is
// closer to what talhelper does: mostly shorthand, and a patch.
type form string

const (
	templatesForm   form = "templates"
	nameserversForm form = "nameservers"
	networkForm     form = "network"
	particularsForm form = "particulars"
	hostnameForm    form = "hostname"
	installForm     form = "install"
	labelsForm      form = "labels"
	annotationsForm form = "annotations"
	taintsForm      form = "taints"
	sansForm        form = "sans"
	// These hold for the whole cluster.
	apiServerSANsForm form = "API server SANs"
	endpointForm      form = "endpoint"
	subnetsForm       form = "subnets"
	filesForm         form = "files"
	valuesForm        form = "values"
)

var (
	nodeForms    = []form{templatesForm, nameserversForm, networkForm, particularsForm, hostnameForm, installForm, annotationsForm, taintsForm, labelsForm, sansForm}
	clusterForms = []form{apiServerSANsForm, endpointForm, subnetsForm, filesForm, valuesForm}
)

// choice is a form on one node, or with nil on all.
type choice struct {
	form form
	node *node
}

// attempt is one try at a cluster file.
type attempt struct {
	*importer

	// plain holds the forms that it does without.
	plain map[choice]bool
	draft *scaffold.Draft
	// failures is what is wrong with it, and warnings what else there is to say.
	failures []failure
	warnings diag.List

	vip       *yaml.Node
	placesVIP bool
	// inUse holds the nodes' forms that it has anywhere.
	inUse map[form]bool
	// shapes holds each node's particulars, by the shape of its network patch.
	// They are gathered in a first pass, while counting.
	shapes     map[string][][]string
	counting   bool
	bodies     map[*patch]*body
	footprints map[string][]string

	placements map[string]int
	emitted    map[string]v1alpha1.Patch
	used       map[string]*variable
	origins    map[diag.Path]origin
}

// origin is where a field of the cluster file came from, and for which nodes.
type origin struct {
	*item

	nodes []int
}

// failure is a reason to try again, or to give up.
type failure struct {
	diag.Diagnostic

	// form is what is likely at fault, if known. No nodes means all.
	form  form
	nodes []*node
	// weight is how many fields are wrong.
	weight int
}

// search returns the shortest draft that it finds to render what talhelper
// does. It starts from every short form, and gives up those that fail.
func (im *importer) search() *scaffold.Draft {
	best := im.try(map[choice]bool{})
	for len(best.failures) > 0 {
		next := best.withoutSuspects()
		if next == nil {
			next = best.withoutAnother()
		}
		if next == nil {
			for _, f := range best.failures {
				im.Add(f.Diagnostic)
			}
			break
		}
		best = next
	}
	im.Add(best.warnings...)
	return best.draft
}

// without tries again with the form that pick names for each failure given up,
// and returns nil if that is nothing new.
func (a *attempt) without(pick func(failure) form) *attempt {
	plain := maps.Clone(a.plain)
	for _, f := range a.failures {
		switch given := pick(f); {
		case given == "":
		case f.nodes == nil || slices.Contains(clusterForms, given):
			plain[choice{form: given}] = true
		default:
			for _, n := range f.nodes {
				plain[choice{given, n}] = true
			}
		}
	}
	if len(plain) == len(a.plain) {
		return nil
	}
	return a.try(plain)
}

func (a *attempt) withoutSuspects() *attempt {
	return a.without(func(f failure) form { return f.form })
}

func (a *attempt) withoutAnother() *attempt {
	for _, given := range slices.Concat(nodeForms, clusterForms) {
		if !a.inUse[given] && slices.Contains(nodeForms, given) {
			continue
		}
		if next := a.without(func(failure) form { return given }); next != nil && next.distance() < a.distance() {
			return next
		}
	}
	return nil
}

func (a *attempt) distance() int {
	sum := 0
	for _, f := range a.failures {
		sum += f.weight
	}
	return sum
}

// unloadable outweighs any difference, since a draft that loads is nearer.
const unloadable = 1 << 20

func (im *importer) try(plain map[choice]bool) *attempt {
	a := &attempt{
		importer: im, plain: plain, draft: &scaffold.Draft{Dir: im.Dir, Encryption: im.Encryption}, vip: im.sharedVIP(),
		inUse: map[form]bool{}, shapes: map[string][][]string{}, bodies: map[*patch]*body{}, footprints: map[string][]string{},
		placements: map[string]int{}, emitted: map[string]v1alpha1.Patch{}, used: map[string]*variable{}, origins: map[diag.Path]origin{},
	}
	im.inlineValues = plain[choice{form: valuesForm}]
	converted := make([]*converter, len(im.nodes))
	for _, a.counting = range []bool{true, false} {
		im.notes = nil
		for i, n := range im.nodes {
			converted[i] = a.convert(n)
		}
	}
	a.emit(arrange(converted))
	a.record(im.notes)
	if len(a.failures) == 0 {
		a.check()
	}
	return a
}

func (a *attempt) record(problems diag.List) {
	for _, d := range problems {
		if d.Severity == diag.Warning {
			a.warnings.Add(d)
		} else {
			a.failures = append(a.failures, failure{Diagnostic: d, weight: unloadable})
		}
	}
}
