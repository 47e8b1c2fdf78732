// Package vitistack turns a vitistack.io KubernetesCluster into a project.
//
// Each field is taken out of the source as it is carried over, and whatever is
// left at the end is named in a warning. Messages point into the source, and
// never quote a key. The package writes nothing.
package vitistack

import (
	"cmp"
	"errors"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

// Options says what to import, and where to.
type Options struct {
	File, Dir string
	scaffold.Encryption
}

// Import returns a project that has been checked, and the warnings about it. If
// the source is at fault, the error is a diag.List.
func Import(o Options, now time.Time) (*scaffold.Draft, diag.List, error) {
	m := &importer{
		file:    o.File,
		draft:   &scaffold.Draft{Dir: o.Dir, Cluster: &v1alpha1.TalosCluster{}, Encryption: o.Encryption},
		origins: map[diag.Path]field{},
		lines:   map[diag.Path]map[int]field{},
	}
	root := m.read()
	if m.problems.HasErrors() {
		return nil, nil, m.problems.Merged()
	}
	spec := m.section(root, "spec")
	config := m.section(spec, "talosConfig")
	t := talosConfig{field: config, machine: m.section(config, "machine"), cluster: m.section(config, "cluster")}

	m.metadata(root)
	m.versions(spec)
	m.network(spec, t)
	m.pools(spec)
	m.install(t)
	err := m.secrets(t, now)
	if err == nil {
		err = m.patches(t)
	}
	if err != nil {
		return nil, nil, err
	}
	m.leftovers(root)
	m.problems.Add(m.draft.Check(true)...)
	if !m.problems.HasErrors() {
		err = m.check(spec)
	}
	if err := cmp.Or(err, m.problems.Merged().Err()); err != nil {
		return nil, nil, err
	}
	return m.draft, append(m.problems, m.done...).Merged(), nil
}

type importer struct {
	file     string
	draft    *scaffold.Draft
	problems diag.List
	// done holds the warnings that are true only if the import succeeds.
	done diag.List
	// contract is zero if the Talos version cannot be read.
	contract version.Version
	// origins maps the fields of the cluster file to their source, and lines
	// does so for the lines of each patch.
	origins map[diag.Path]field
	lines   map[diag.Path]map[int]field
}

// talosConfig is the part of the source that is shaped like a machine config.
type talosConfig struct {
	field
	machine, cluster field
}

func (m *importer) report(at field, d diag.Diagnostic) {
	d.Field = at.path
	m.problems.Add(d.At(m.file, at.line))
}

// check loads the draft, and words its problems in terms of the source, since
// the user has no cluster file to look at yet.
func (m *importer) check(spec field) error {
	project, err := m.draft.Load()
	problems, atFault := errors.AsType[diag.List](err)
	if err == nil {
		problems = project.Warnings
	} else if !atFault {
		return err
	}
	for _, d := range problems {
		m.report(m.origin(d, spec), d)
	}
	return nil
}

func (m *importer) origin(d diag.Diagnostic, spec field) field {
	if at, ok := m.lines[d.Field][d.TextLine]; ok {
		return at
	}
	for path := d.Field; path != ""; path = path.Parent() {
		if at, ok := m.origins[path]; ok {
			return at
		}
	}
	return spec
}
