package install

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// Gate is an object that must be ready before the next phase is applied.
type Gate struct {
	Object
	Until Readiness `json:"until"`
	// Kubectl holds the arguments with which kubectl waits for it.
	Kubectl []string `json:"kubectl"`
}

// Object names an object, as Flux's health checks do.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`
}

// Readiness is the state that a gate waits for.
type Readiness string

// The values of Readiness.
const (
	// Exists is all that can be known of a kind that reports no readiness.
	Exists      Readiness = "Exists"
	Established Readiness = "Established"
	Active      Readiness = "Active"
	RolledOut   Readiness = "RolledOut"
	Provisioned Readiness = "Provisioned"
)

// gatesOf returns a gate for each object in a YAML stream.
func gatesOf(stream string) ([]Gate, error) {
	var gates []Gate
	for document := range strings.SplitSeq(stream, "\n---\n") {
		var o metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(document), &o); err != nil {
			return nil, err
		}
		gates = append(gates, gateOf(&o))
	}
	return gates, nil
}

func gateOf(o *metav1.PartialObjectMetadata) Gate {
	g := Gate{Object: Object{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, Namespace: o.Namespace}}
	switch o.Kind {
	case "CustomResourceDefinition":
		g.Until, g.Kubectl = Established, []string{"wait", "--for=condition=Established"}
	case "Namespace":
		g.Until, g.Kubectl = Active, []string{"wait", "--for=jsonpath={.status.phase}=Active"}
	case "Deployment":
		// The condition Available is already true of the version that is being replaced.
		g.Until, g.Kubectl = RolledOut, []string{"rollout", "status"}
	case "RBACProfile":
		g.Until, g.Kubectl = Provisioned, []string{"wait", "--for=condition=Ready"}
	default:
		g.Until, g.Kubectl = Exists, []string{"wait", "--for=create"}
	}
	g.Kubectl = append(g.Kubectl, strings.ToLower(o.GroupVersionKind().GroupKind().String())+"/"+o.Name)
	if o.Namespace != "" {
		g.Kubectl = append(g.Kubectl, "--namespace="+o.Namespace)
	}
	return g
}
