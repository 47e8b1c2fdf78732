package load

import (
	"cmp"
	"reflect"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// schema is the fields of an API struct, including those that it inlines.
type schema struct {
	names []string
	index map[string][]int
}

func (d *decoder) schema(t reflect.Type) *schema {
	if d.schemas[t] == nil {
		s := &schema{index: map[string][]int{}}
		s.add(t, nil)
		d.schemas[t] = s
	}
	return d.schemas[t]
}

func (s *schema) add(t reflect.Type, prefix []int) {
	for f := range t.Fields() {
		index := append(append([]int(nil), prefix...), f.Index...)
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous:
			s.add(f.Type, index)
		case name != "" && name != "-":
			s.names = append(s.names, name)
			s.index[name] = index
		}
	}
}

// synonyms are what Talos and other tools call some of the fields.
var synonyms = map[string]string{
	"endpoint":        "clusterEndpoint",
	"k8sVersion":      "kubernetesVersion",
	"contract":        "configContract",
	"hostname":        "name",
	"interface":       "name",
	"ip":              "address",
	"ipAddress":       "address",
	"hardwareAddr":    "mac",
	"nodeLabels":      "labels",
	"nodeAnnotations": "annotations",
	"nodeTaints":      "taints",
	"extraKernelArgs": "kernelArgs",
	"path":            "file",
}

func (s *schema) synonym(name string) (string, bool) {
	if meant := synonyms[name]; s.index[meant] != nil {
		return meant, true
	}
	return "", false
}

// home returns the outermost place in a spec that has a field of this name.
func (d *decoder) home(name string) (diag.Path, bool) {
	type place struct {
		path diag.Path
		t    reflect.Type
	}
	for queue := []place{{"spec", cmp.Or(d.spec, reflect.TypeFor[v1alpha1.TalosClusterSpec]())}}; len(queue) > 0; queue = queue[1:] {
		switch p := queue[0]; p.t.Kind() {
		case reflect.Pointer:
			queue = append(queue, place{p.path, p.t.Elem()})
		case reflect.Slice:
			queue = append(queue, place{p.path.Key(""), p.t.Elem()})
		case reflect.Struct:
			s := d.schema(p.t)
			if s.index[name] != nil {
				return p.path, true
			}
			for _, child := range s.names {
				queue = append(queue, place{p.path.Child(child), p.t.FieldByIndex(s.index[child]).Type})
			}
		default:
		}
	}
	return "", false
}
