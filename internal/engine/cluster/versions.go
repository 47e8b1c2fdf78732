package cluster

import (
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

func (r *resolver) versions(s *v1alpha1.TalosClusterSpec) {
	const example = "v1.34.3"
	if field := spec.Child("kubernetesVersion"); s.KubernetesVersion == "" {
		r.missing(field, example)
	} else {
		r.cluster.Kubernetes = r.version(field, s.KubernetesVersion, example)
	}
	r.cluster.Contract = r.contract(s.ConfigContract)
}

func (r *resolver) version(field diag.Path, s, example string) version.Version {
	v, err := version.Parse(s)
	if err != nil {
		r.Add(diag.Errorf(field, "%v", err).WithFix("Write the whole version, such as %s.", example))
	} else if v.IsZero() {
		r.Add(diag.Errorf(field, "%s is not a release", v).WithFix("Write a version such as %s.", example))
	}
	return v
}

func (r *resolver) contract(s string) version.Version {
	const fix = "Write the Talos minor that the cluster was created with, from %s to %s. Upgrades never move it."
	field := spec.Child("configContract")
	oldest, _ := version.KnownTalos()
	newest := version.NewestContract()

	v, err := version.ParseMinor(s)
	var d diag.Diagnostic
	switch {
	case s == "":
		d = diag.Errorf(field, "required")
	case err != nil:
		d = diag.Errorf(field, "%v", err)
	case v.Compare(oldest) < 0 || v.Compare(newest) > 0:
		d = diag.Errorf(field, "Lemnos cannot generate configs for contract %s", v.MinorString())
	default:
		return v
	}
	r.Add(d.WithFix(fix, oldest.MinorString(), newest.MinorString()))
	return version.Version{}
}

// talosVersion reads one layer's Talos version, and checks it against the
// cluster's Kubernetes version and contract.
func (r *resolver) talosVersion(field diag.Path, s string) version.Version {
	v := r.version(field, s, version.DefaultTalos().String())
	if v.IsZero() {
		return v
	}
	release, known := version.TalosRelease(v)
	if !known {
		oldest, newest := version.KnownTalos()
		r.Add(diag.Errorf(field, "this release of Lemnos does not know Talos %s", v.MinorString()).
			WithFix("Use Talos %s to %s.", oldest.MinorString(), newest.MinorString()))
		return v
	}

	if k := r.cluster.Kubernetes; !k.IsZero() && !release.Supports(k) {
		at := field
		if field.Parent() == spec {
			at = spec.Child("kubernetesVersion")
		}
		r.Add(diag.Errorf(at, "Talos %s does not support Kubernetes %s", v, k).
			WithFix("Use Kubernetes %s to %s, or another Talos release.",
				release.OldestKubernetes.MinorString(), release.NewestKubernetes.MinorString()))
	}
	if contract := r.cluster.Contract; contract.Compare(release.Talos) > 0 {
		r.Add(diag.Errorf(field, "Talos %s is older than the config contract %s, and could refuse its config", v, contract.MinorString()).
			WithFix("Use Talos %s or later. If the cluster is new, lower configContract instead.", contract.MinorString()))
	}
	return v
}

// checkFeatures refuses settings that the node's Talos would not understand.
func (r *resolver) checkFeatures(n *Node) {
	release, known := version.TalosRelease(n.Talos)
	if !known {
		return
	}
	refuse := func(setting string) {
		r.Add(diag.Errorf(n.Field, "Talos %s cannot set %s on its Node", n.Talos, setting).
			WithFix("Upgrade Talos, or give this node %s: {}.", setting))
	}
	if len(n.Settings.Taints) > 0 && !release.HasNodeTaints() {
		refuse("taints")
	}
	for registry, mirror := range n.Settings.Mirrors {
		if mirror.SkipFallback && !release.SkipsMirrorFallback() {
			r.Add(diag.Errorf(n.Field, "Talos %s does not know skipFallback, which the mirror of %s sets", n.Talos, registry).WithFix("Remove it, or upgrade Talos."))
		}
	}
	if len(n.Settings.Annotations) > 0 && !release.HasNodeAnnotations() {
		refuse("annotations")
	}
}
