package render

import (
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config"
	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/merge"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
)

// draft is a config under construction. It is changed in place, so one that is
// shared must be cloned first.
type draft struct {
	// all holds the v1alpha1 document, and then the others in order.
	all []documents.Document
	// gaps is set once a patch was left out because it could not be read.
	gaps bool
	// hidden holds what templates have made of secret values.
	hidden []string
}

func (d *draft) main() *talos.Config {
	main, _ := d.all[0].(*talos.Config)
	return main
}

func (d *draft) clone() *draft {
	out := &draft{all: make([]documents.Document, len(d.all)), gaps: d.gaps, hidden: slices.Clip(d.hidden)}
	for i, doc := range d.all {
		out.all[i] = cloneDocument(doc)
	}
	return out
}

func endpointOf(main *talos.Config) *talos.Endpoint {
	return deref(deref(main.ClusterConfig).ControlPlane).Endpoint
}

// provider returns the draft as Talos reads it. The two share their documents.
func (d *draft) provider() (config.Provider, error) { return container.New(d.all...) }

// find returns the place of a document, or -1.
func (d *draft) find(id documentID) int {
	return slices.IndexFunc(d.all, func(doc documents.Document) bool { return idOf(doc) == id })
}

// merge takes a document in, as a strategic merge patch does. The draft keeps parts of it.
func (d *draft) merge(doc documents.Document) error {
	i := d.find(idOf(doc))
	if i < 0 {
		d.all = append(d.all, doc)
		return nil
	}
	return merge.Merge(d.all[i], doc)
}

// documentID tells the documents of a config apart.
type documentID struct{ kind, name string }

var mainID = documentID{kind: talos.Version}

func idOf(doc documents.Document) documentID {
	id := documentID{kind: doc.Kind()}
	if named, ok := doc.(documents.NamedDocument); ok {
		id.name = named.Name()
	}
	return id
}

func (id documentID) String() string {
	if id.name == "" {
		return id.kind
	}
	return id.kind + " " + id.name
}

// ensure returns *p, allocating it first if it is nil.
func ensure[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// deref returns *p, or the zero value if p is nil.
func deref[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
