package backend

import (
	"context"
	"net/netip"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// Kubernetes is one host's control plane programs.
type Kubernetes interface {
	// RunAPIServer serves until ctx ends or the server exits. It calls ready
	// once, when the port is open and the server is ready.
	RunAPIServer(ctx context.Context, spec APIServerSpec, ready func()) error
	// RunControllers stands by until no other host runs the cluster's controller
	// manager and scheduler, then runs them against this host's API server until
	// ctx ends or one exits.
	RunControllers(ctx context.Context, spec ControllersSpec) error
	// Connect returns a client. It does not dial yet.
	Connect(access KubeAccess) (KubeClient, error)
}

// APIServerSpec is what a machine config says about an API server.
type APIServerSpec struct {
	Image string
	// Address is the host's own, where its etcd member also listens.
	Address netip.Addr
	Port    uint16
	// Names go into the serving certificate.
	Names        []string
	Endpoint     string
	ServiceCIDRs []string
	ExtraArgs    map[string]string
	// Plugins, if set, are enabled in place of the NodeRestriction that Talos enables.
	Plugins   *[]string
	Admission []AdmissionPlugin

	CA, AggregatorCA, EtcdCA *pki.Pair
	// TrustedCAs is the PEM bundle that clients are checked against.
	TrustedCAs              []byte
	ServiceAccountKey       []byte
	SecretboxKey, AESCBCKey string
	// BootstrapToken is no setting, but Talos restarts the server when it changes.
	BootstrapToken string
}

// AdmissionPlugin is an entry of an AdmissionConfiguration.
type AdmissionPlugin struct {
	Name          string         `json:"name"`
	Configuration map[string]any `json:"configuration"`
}

// ControllersSpec is what a machine config says about the controller manager
// and the scheduler.
type ControllersSpec struct {
	// Cluster is the ID of the etcd cluster behind the API server.
	Cluster                uint64
	Manager, Scheduler     Component
	PodCIDRs, ServiceCIDRs []string

	CA                *pki.Pair
	TrustedCAs        []byte
	ServiceAccountKey []byte
}

// Component is the controller manager or the scheduler.
type Component struct {
	Enabled   bool
	Image     string
	ExtraArgs map[string]string
}

// KubeAccess says how to reach an API server, and as whom.
type KubeAccess struct {
	// Server is "host:port". The host is checked against the serving certificate.
	Server     string
	Dial       lan.DialFunc
	TrustedCAs []byte
	// One of Identity and Token is set.
	Identity *pki.Pair
	Token    string
}

// Heartbeater is a KubeClient of a model, which needs no periodic traffic to know
// that a kubelet is there.
type Heartbeater interface {
	// KeepAlive has the effect of renewing a Node's Lease, until ctx ends or the
	// connection fails. It returns the reason.
	KeepAlive(ctx context.Context, node string) error
	// Latency is how long news of a change takes to reach the client.
	Latency() time.Duration
}

// KubeClient talks to an API server.
type KubeClient interface {
	kubernetes.Interface
	// Create makes an object of any kind.
	Create(ctx context.Context, object *unstructured.Unstructured) error
	// Close drops the client's connections.
	Close()
}
