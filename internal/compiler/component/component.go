// Package component turns the rights that a component needs into RBACProfiles, and into
// the ceiling that admits them. It contacts no cluster, and the same input gives the same bytes.
package component

import (
	"cmp"
	"fmt"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/access/catalog"
)

// Component is some principals, and what they need.
type Component struct {
	Name, Version string
	// Rights may have several for one principal.
	Rights []access.Rights
	// Exempt write RBAC while they run.
	Exempt []accessv1.Principal
	// Notes are for whoever reviews the profiles.
	Notes []string
}

// Of returns the component that a valid descriptor describes, installed in a namespace or else in its usual one.
func Of(d *catalog.Descriptor, namespace string) *Component {
	c := &Component{Name: d.Metadata.Name, Version: d.Spec.Version}
	if d.Spec.Note != "" {
		c.Notes = append(c.Notes, d.Spec.Note)
	}
	for _, p := range d.Spec.Principals {
		rights := p.In(cmp.Or(namespace, d.Spec.Namespace))
		if c.Rights = append(c.Rights, rights); p.CreatesRBAC {
			c.Exempt = append(c.Exempt, rights.Principal)
			c.Notes = append(c.Notes, fmt.Sprintf("The %s creates RBAC while it runs, so each strict RBACPolicy must list it under exempt.", rights.Principal))
		}
	}
	return c
}
