package clusterapi

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// webhookServer listens from the moment it is made, so that no other process can take its port.
type webhookServer struct {
	webhook.Server
	listener *httptest.Server
}

func newWebhookServer() webhookServer {
	mux := http.NewServeMux()
	listener := httptest.NewUnstartedServer(mux)
	listener.Config.ErrorLog = stdlog.New(io.Discard, "", 0) // the API server drops spare connections mid-handshake
	listener.StartTLS()
	return webhookServer{Server: webhook.NewServer(webhook.Options{WebhookMux: mux}), listener: listener}
}

// Start keeps the embedded server from opening a port of its own.
func (webhookServer) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// serve points a webhook at this server in place of a Service.
func (s webhookServer) serve(config *admissionv1.WebhookClientConfig) {
	*config = admissionv1.WebhookClientConfig{
		URL:      new(s.listener.URL + *config.Service.Path),
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.listener.Certificate().Raw}),
	}
}

func addWebhooks(mgr manager.Manager, clusters admission.ClusterCacheReader) error {
	var errs []error
	for _, hook := range []interface{ SetupWebhookWithManager(manager.Manager) error }{
		&admission.Cluster{Client: mgr.GetClient(), ClusterCacheReader: clusters}, &admission.ClusterClass{Client: mgr.GetClient()},
		&admission.Machine{}, &admission.MachineSet{}, &admission.MachineDeployment{}, &admission.MachineHealthCheck{},
		&admission.MachineDrainRule{}, &admission.MachinePool{}, &admission.ClusterResourceSet{}, &admission.ClusterResourceSetBinding{},
		&admission.ExtensionConfig{}, &admission.IPAddress{Client: mgr.GetAPIReader()}, &admission.IPAddressClaim{},
	} {
		errs = append(errs, hook.SetupWebhookWithManager(mgr))
	}
	return errors.Join(errs...)
}

// enforceWebhooks installs upstream's configurations, and waits for the API server to heed them.
func (r *Running) enforceWebhooks(ctx context.Context, server webhookServer) error {
	dir, err := coreConfig()
	if err != nil {
		return err
	}
	file, err := os.Open(filepath.Join(dir, "webhook", "manifests.yaml"))
	if err != nil {
		return err
	}
	defer file.Close()
	mutating, validating := &admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
	documents := yaml.NewYAMLToJSONDecoder(file)
	if err := errors.Join(documents.Decode(mutating), documents.Decode(validating)); err != nil {
		return fmt.Errorf("read %s: %w", file.Name(), err)
	}
	for i := range mutating.Webhooks {
		server.serve(&mutating.Webhooks[i].ClientConfig)
	}
	for i := range validating.Webhooks {
		server.serve(&validating.Webhooks[i].ClientConfig)
	}
	mutating.Name, validating.Name = "capi-"+mutating.Name, "capi-"+validating.Name
	if err := errors.Join(r.Client.Create(ctx, mutating), r.Client.Create(ctx, validating)); err != nil {
		return fmt.Errorf("configure the webhooks: %w", err)
	}
	return await(ctx, "the webhooks", func() error { return r.probeWebhooks(ctx) })
}

// probeWebhooks sends a version that one webhook puts a "v" before, and the other then refuses.
func (r *Running) probeWebhooks(ctx context.Context) error {
	err := r.Client.Create(ctx, &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "probe"},
		Spec: clusterv1.MachineSpec{
			ClusterName: "probe", Version: "-probe", Bootstrap: clusterv1.Bootstrap{DataSecretName: new("probe")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: clusterv1.GroupVersionInfrastructure.Group, Kind: "Probe", Name: "probe"},
		},
	}, client.DryRunAll)
	if apierrors.IsInvalid(err) && strings.Contains(err.Error(), "v-probe") {
		return nil
	}
	return errors.Join(errors.New("a Machine was not both defaulted and refused"), err)
}
