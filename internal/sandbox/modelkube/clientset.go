package modelkube

import (
	"context"
	"errors"
	"net/http"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/kubernetes"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// unmodelled is a clientset that fails every call. It fills in around the kinds
// and verbs that hosts use. Each type below embeds its part of it one level down,
// so that the verbs of [direct] take precedence.
var unmodelled = sync.OnceValue(func() kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(&rest.Config{Host: "https://127.0.0.1", QPS: -1, Transport: refusal{}})
})

type refusal struct{}

func (refusal) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the model does not serve this call to a host")
}

type core struct {
	coreclient.CoreV1Interface
	client *client
}

func (c *client) CoreV1() coreclient.CoreV1Interface { return core{c.Interface.CoreV1(), c} }

type otherNodes struct{ coreclient.NodeInterface }

type nodes struct {
	direct[*corev1.Node, *corev1.NodeList]
	otherNodes
}

func (g core) Nodes() coreclient.NodeInterface {
	r := nodes{otherNodes: otherNodes{g.CoreV1Interface.Nodes()}}
	r.client = g.client
	return r
}

type otherPods struct{ coreclient.PodInterface }

type pods struct {
	direct[*corev1.Pod, *corev1.PodList]
	otherPods
}

func (g core) Pods(namespace string) coreclient.PodInterface {
	r := pods{otherPods: otherPods{g.CoreV1Interface.Pods(namespace)}}
	r.client, r.namespace = g.client, namespace
	return r
}

func (p pods) EvictV1(ctx context.Context, eviction *policyv1.Eviction) error {
	_, err := p.do(ctx, eviction.Name, func(s *store.Store, req store.Request) (store.Object, error) {
		return req.Kind.New(), s.Evict(req, eviction.DeleteOptions)
	})
	return err
}

type apps struct {
	appsclient.AppsV1Interface
	client *client
}

func (c *client) AppsV1() appsclient.AppsV1Interface { return apps{c.Interface.AppsV1(), c} }

type otherDaemonSets struct{ appsclient.DaemonSetInterface }

type daemonSets struct {
	direct[*appsv1.DaemonSet, *appsv1.DaemonSetList]
	otherDaemonSets
}

func (g apps) DaemonSets(namespace string) appsclient.DaemonSetInterface {
	r := daemonSets{otherDaemonSets: otherDaemonSets{g.AppsV1Interface.DaemonSets(namespace)}}
	r.client, r.namespace = g.client, namespace
	return r
}

type otherDeployments struct{ appsclient.DeploymentInterface }

type deployments struct {
	direct[*appsv1.Deployment, *appsv1.DeploymentList]
	otherDeployments
}

func (g apps) Deployments(namespace string) appsclient.DeploymentInterface {
	r := deployments{otherDeployments: otherDeployments{g.AppsV1Interface.Deployments(namespace)}}
	r.client, r.namespace = g.client, namespace
	return r
}

type certificates struct {
	certificatesclient.CertificatesV1Interface
	client *client
}

func (c *client) CertificatesV1() certificatesclient.CertificatesV1Interface {
	return certificates{c.Interface.CertificatesV1(), c}
}

type otherSigningRequests struct {
	certificatesclient.CertificateSigningRequestInterface
}

type signingRequests struct {
	direct[*certificatesv1.CertificateSigningRequest, *certificatesv1.CertificateSigningRequestList]
	otherSigningRequests
}

func (g certificates) CertificateSigningRequests() certificatesclient.CertificateSigningRequestInterface {
	r := signingRequests{otherSigningRequests: otherSigningRequests{g.CertificatesV1Interface.CertificateSigningRequests()}}
	r.client = g.client
	return r
}

type coordination struct {
	coordinationclient.CoordinationV1Interface
	client *client
}

func (c *client) CoordinationV1() coordinationclient.CoordinationV1Interface {
	return coordination{c.Interface.CoordinationV1(), c}
}

type otherLeases struct {
	coordinationclient.LeaseInterface
}

type leases struct {
	direct[*coordinationv1.Lease, *coordinationv1.LeaseList]
	otherLeases
}

func (g coordination) Leases(namespace string) coordinationclient.LeaseInterface {
	r := leases{otherLeases: otherLeases{g.CoordinationV1Interface.Leases(namespace)}}
	r.client, r.namespace = g.client, namespace
	return r
}

type policy struct {
	policyclient.PolicyV1Interface
	client *client
}

func (c *client) PolicyV1() policyclient.PolicyV1Interface { return policy{c.Interface.PolicyV1(), c} }

type otherBudgets struct {
	policyclient.PodDisruptionBudgetInterface
}

type budgets struct {
	direct[*policyv1.PodDisruptionBudget, *policyv1.PodDisruptionBudgetList]
	otherBudgets
}

func (g policy) PodDisruptionBudgets(namespace string) policyclient.PodDisruptionBudgetInterface {
	r := budgets{otherBudgets: otherBudgets{g.PolicyV1Interface.PodDisruptionBudgets(namespace)}}
	r.client, r.namespace = g.client, namespace
	return r
}
