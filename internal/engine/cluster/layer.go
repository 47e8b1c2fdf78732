package cluster

import (
	"maps"
	"net/netip"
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
	talos    version.Version
	image    imageLayer
	settings Settings
	patches  []*Patch
	rollout  Rollout
	// interfacesField is where settings.Interfaces was declared.
	interfacesField diag.Path
}

// layer checks the settings at field, and returns them laid over l.
func (r *resolver) layer(l layer, field diag.Path, in *v1alpha1.MachineSettings) layer {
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

	l.patches = slices.Concat(l.patches, r.patches(field.Child("patches"), in.Patches))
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

func (r *resolver) patches(field diag.Path, in []v1alpha1.Patch) []*Patch {
	var out []*Patch
	for i, p := range in {
		switch at := field.Index(i); {
		case (p.File == "") == (p.Inline == ""):
			r.Add(diag.Errorf(at, "a patch has either file or inline").WithFix("Set exactly one of them."))
		case p.File != "":
			r.Add(diag.Errorf(at.Child("file"), "only a cluster file can refer to files").WithFix("Put the patch inline."))
		default:
			out = append(out, &Patch{Field: at, Text: p.Inline, Late: p.Late})
		}
	}
	r.cluster.Patches = append(r.cluster.Patches, out...)
	return out
}

// orderedPatches returns the patches from the outermost layer inwards, and
// then the late ones in the same order.
func (l *layer) orderedPatches() []*Patch {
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
