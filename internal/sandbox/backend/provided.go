package backend

// Provided is a control plane that runs on no Talos host.
type Provided interface {
	// Name is the cluster's identity for the referee.
	Name() string
	// CA returns the PEM certificate of the cluster's authority.
	CA() []byte
	// Connect is as in [Kubernetes]. The API server is real in either tier.
	Connect(access KubeAccess) (KubeClient, error)
	// Admin returns an administrator's client that goes round any load balancer.
	Admin() (KubeClient, error)
}
