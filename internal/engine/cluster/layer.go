package cluster

import (
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

// layer is the machine settings in force at one level of the spec. Inner layers
// share its maps and slices, so they replace them and never write to them.
type layer struct {
	talos     version.Version
	image     imageLayer
	settings  Settings
	patches   []*Patch
	hardening []hardeningPatch
	rollout   Rollout
	values    map[string]Value
	// fields are where the layers so far were declared.
	fields      []diag.Path
	ownHostname bool
	// interfacesField is where settings.Interfaces was declared.
	interfacesField diag.Path
}

// layer checks the settings at field, and returns them laid over l.
func (r *resolver) layer(l layer, field diag.Path, in *v1alpha1.MachineSettings) layer {
	l.fields = append(slices.Clip(l.fields), field)
	l.values = overlayValues(l.values, in.Values)
	if in.SetHostname != nil {
		l.ownHostname = !*in.SetHostname
	}
	if in.TalosVersion != "" {
		l.talos = r.talosVersion(field.Child("talosVersion"), in.TalosVersion)
	}
	if in.Image != nil {
		l.image = r.image(l.image, field.Child("image"), in.Image)
	}

	s := &l.settings
	if i := in.Install; i != nil && *i != (v1alpha1.Install{}) {
		r.checkInstall(field.Child("install"), i)
		s.Disk, s.DiskSelector = i.Disk, i.DiskSelector
	}
	s.Labels = r.metadata(s.Labels, field.Child("labels"), in.Labels, labelValue)
	s.Annotations = r.metadata(s.Annotations, field.Child("annotations"), in.Annotations, anyValue)
	s.Taints = r.metadata(s.Taints, field.Child("taints"), in.Taints, taintValue)
	if in.CertSANs != nil {
		s.CertSANs = r.sans(field.Child("certSANs"), in.CertSANs)
	}
	if in.Nameservers != nil {
		s.Nameservers = r.nameservers(field.Child("nameservers"), in.Nameservers)
	}
	if in.Network != nil && in.Network.Interfaces != nil {
		l.interfacesField = field.Child("network").Child("interfaces")
		s.Interfaces = r.interfaces(l.interfacesField, in.Network.Interfaces)
	}
	s.Mirrors = r.mirrors(s.Mirrors, field.Child("registryMirrors"), in.RegistryMirrors)

	l.hardening = r.harden(l.hardening, field.Child("hardeningProfiles"), in.HardeningProfiles)
	l.patches = append(slices.Clip(l.patches), r.patches(field.Child("patches"), in.Patches)...)
	return l
}

func (r *resolver) checkInstall(field diag.Path, in *v1alpha1.Install) {
	switch selector := in.DiskSelector; {
	case selector == nil:
		if !strings.HasPrefix(in.Disk, "/dev/") {
			r.Add(diag.Errorf(field.Child("disk"), "%q is not a device path", in.Disk).WithFix("Write one such as /dev/sda."))
		}
	case in.Disk != "":
		r.Add(diag.Errorf(field, "both disk and diskSelector are set, and Talos would ignore disk").WithFix("Keep one of them."))
	case *selector == v1alpha1.DiskSelector{}:
		r.Add(diag.Errorf(field.Child("diskSelector"), "an empty selector matches every disk").
			WithFix("Set serial, wwid, model or size."))
	default:
		oneOf(r, field.Child("diskSelector").Child("type"), selector.Type, "ssd", "hdd", "nvme", "sd")
		if _, err := ParseDiskSize(selector.Size); err != nil {
			r.Add(diag.Errorf(field.Child("diskSelector").Child("size"), "%q is not a size", selector.Size).
				WithFix(`Write one such as ">= 500GB".`))
		}
	}
}

func (r *resolver) nameservers(field diag.Path, in []string) []netip.Addr {
	var out []netip.Addr
	for i, s := range in {
		if s == "" {
			r.missing(field.Index(i), "192.0.2.53")
		}
		if addr := r.hostAddress(field.Index(i), s); addr.IsValid() {
			out = append(out, addr)
		}
	}
	return out
}

// metadata lays labels, annotations or taints over the outer ones, key by key.
// An empty map clears them. Advise returns how to mend a value, if it is wrong.
func (r *resolver) metadata(outer map[string]string, field diag.Path, in map[string]string, advise func(string) string) map[string]string {
	if in == nil {
		return outer
	}
	if len(in) == 0 {
		return nil
	}
	out := make(map[string]string, len(outer)+len(in))
	maps.Copy(out, outer)
	for _, key := range slices.Sorted(maps.Keys(in)) {
		if len(validation.IsQualifiedName(key)) > 0 {
			r.Add(diag.Errorf(field.Key(key), "not a valid key").
				WithFix("Use at most 63 letters, digits and inner -, _ or . after an optional prefix such as example.com/."))
		} else if fix := advise(in[key]); fix != "" {
			r.Add(diag.Errorf(field.Key(key), "%q is not a valid value", in[key]).WithFix("%s", fix))
		}
		out[key] = in[key]
	}
	return out
}

func anyValue(string) string { return "" }

func labelValue(s string) string {
	if len(validation.IsValidLabelValue(s)) > 0 {
		return "Use at most 63 letters, digits and inner -, _ or . characters."
	}
	return ""
}

func taintValue(s string) string {
	value, effect, hasValue := strings.Cut(s, ":")
	if !hasValue {
		value, effect = "", s
	}
	if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
		return `Write "value:Effect", where Effect is NoSchedule, PreferNoSchedule or NoExecute.`
	}
	return labelValue(value)
}

// mirrors lays registry mirrors over the outer ones, registry by registry.
func (r *resolver) mirrors(outer map[string]v1alpha1.RegistryMirror, field diag.Path, in map[string]v1alpha1.RegistryMirror) map[string]v1alpha1.RegistryMirror {
	if in == nil {
		return outer
	}
	if len(in) == 0 {
		return nil
	}
	out := make(map[string]v1alpha1.RegistryMirror, len(outer)+len(in))
	maps.Copy(out, outer)
	for _, registry := range slices.Sorted(maps.Keys(in)) {
		if host, port := splitHostPort(registry); registry != "*" && (!isHost(host) || !isPort(port)) {
			r.Add(diag.Errorf(field.Key(registry), "not a registry").WithFix(`Write its host, such as docker.io, or "*" for all.`))
		}
		out[registry] = in[registry]
		for i, endpoint := range in[registry].Endpoints {
			// The value is not quoted back, since a URL can hold a password.
			if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
				r.Add(diag.Errorf(field.Key(registry).Child("endpoints").Index(i), "not a URL").WithFix("Write one such as https://mirror.example.com."))
				delete(out, registry)
			}
		}
		if len(in[registry].Endpoints) == 0 {
			delete(out, registry)
		}
	}
	return out
}

func (r *resolver) patches(field diag.Path, in []v1alpha1.Patch) []*Patch {
	var out []*Patch
	for i := range in {
		// A profile is laid over several layers.
		at := field.Index(i)
		p, seen := r.patchAt[at]
		if !seen {
			p = r.patch(at, &in[i])
			r.patchAt[at] = p
		}
		if p != nil {
			out = append(out, p)
		}
	}
	return out
}

func (r *resolver) patch(field diag.Path, in *v1alpha1.Patch) *Patch {
	content, read := r.inputs.Patches[field]
	sources := slices.DeleteFunc([]bool{in.File != "", in.Inline != "", in.SecretRef != nil, in.ConfigMapRef != nil}, func(set bool) bool { return !set })
	switch {
	case len(sources) != 1 && in.SecretRef == nil && in.ConfigMapRef == nil:
		r.Add(diag.Errorf(field, "a patch has either file or inline").WithFix("Set exactly one of them."))
		return nil
	case len(sources) != 1:
		r.Add(diag.Errorf(field, "a patch has one source").WithFix("Set exactly one of inline, secretRef and configMapRef."))
		return nil
	case in.Inline != "":
		content = Content{Text: in.Inline}
	case !read && in.File == "":
		r.Add(diag.Errorf(field, "only the operator can read a Secret or a ConfigMap").WithFix("Put the patch inline, or in a file."))
		return nil
	case !read:
		r.Add(diag.Errorf(field.Child("file"), "only a cluster file can refer to files").WithFix("Put the patch inline."))
		return nil
	}

	p := &Patch{Field: field, Content: content, Template: in.Template, Late: in.Late}
	if in.Target != nil {
		if p.Target = *in.Target; p.Target.Kind == "" {
			r.missing(field.Child("target").Child("kind"), "UserVolumeConfig")
		}
	}
	r.cluster.Patches = append(r.cluster.Patches, p)
	return p
}

// orderedPatches returns the patches from the outermost layer inwards, and
// then the late ones in the same order.
func (l *layer) orderedPatches() []*Patch {
	if !slices.ContainsFunc(l.patches, func(p *Patch) bool { return p.Late }) {
		return l.patches
	}
	var early, late []*Patch
	for _, p := range l.patches {
		if p.Late {
			late = append(late, p)
		} else {
			early = append(early, p)
		}
	}
	return append(early, late...)
}
