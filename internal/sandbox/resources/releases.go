package resources

import (
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/resource/typed"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

// asIn returns a type of the catalog as a release defines it, if it does.
func asIn(talos release.Release, kind meta.ResourceWithRD) (_ meta.ResourceWithRD, defined bool) {
	switch kind.(type) {
	case *runtime.Version:
		return kind, talos.Has(release.VersionResource)
	case *BootID:
		return kind, talos.Has(release.BootIDResource)
	case *k8s.APIServerConfig, *k8s.KubeletSpec:
		if talos.Has(release.SensitiveKubernetesSpecs) {
			return sensitive{kind}, true
		}
	}
	return kind, true
}

// sensitive is a type that only an admin may read.
type sensitive struct{ meta.ResourceWithRD }

func (s sensitive) ResourceDefinition() meta.ResourceDefinitionSpec {
	definition := s.ResourceWithRD.ResourceDefinition()
	definition.Sensitivity = meta.Sensitive
	return definition
}

const bootIDType = "BootIDs.runtime.talos.dev"

// BootID is a resource that is newer than the sandbox's Talos library. It is
// not registered for decoding, so a client in the same process knows no more of
// it than any other.
type BootID = typed.Resource[bootIDSpec, bootIDDefinition]

// NewBootID returns the resource that holds id.
func NewBootID(id string) *BootID {
	metadata := resource.NewMetadata(runtime.NamespaceName, bootIDType, "boot-id", resource.VersionUndefined)
	return typed.NewResource[bootIDSpec, bootIDDefinition](metadata, bootIDSpec{BootID: id})
}

type bootIDSpec struct {
	BootID string `yaml:"bootID"`
}

func (s bootIDSpec) DeepCopy() bootIDSpec { return s }

// MarshalProto writes a message whose first and only field is the ID.
func (s bootIDSpec) MarshalProto() ([]byte, error) { return proto.Marshal(wrapperspb.String(s.BootID)) }

type bootIDDefinition struct{}

func (bootIDDefinition) ResourceDefinition() meta.ResourceDefinitionSpec {
	return meta.ResourceDefinitionSpec{
		Type: bootIDType, DefaultNamespace: runtime.NamespaceName,
		PrintColumns: []meta.PrintColumn{{Name: "Boot ID", JSONPath: "{.bootID}"}},
	}
}
