package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// A watch is opened anew after watchFor, or watchPause after it has failed.
const watchFor, watchPause = 5 * time.Minute, 5 * time.Second

// OpenRequests lists the requests for a certificate that nobody has decided on.
func (c *Client) OpenRequests(ctx context.Context) (open []certificatesv1.CertificateSigningRequest, err error) {
	err = c.use(ctx, func(ctx context.Context, s *server) error {
		list, err := s.CertificatesV1().CertificateSigningRequests().List(ctx, metav1.ListOptions{})
		if err == nil {
			open = slices.DeleteFunc(list.Items, func(r certificatesv1.CertificateSigningRequest) bool { return len(r.Status.Conditions) > 0 })
		}
		return err
	})
	return open, err
}

// Approve approves a request, unless it has changed since it was read.
func (c *Client) Approve(ctx context.Context, request *certificatesv1.CertificateSigningRequest, why string) error {
	request = request.DeepCopy()
	request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{
		{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "LemnosApproved", Message: why},
	}
	return c.use(ctx, func(ctx context.Context, s *server) error {
		_, err := s.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{})
		return err
	})
}

// WatchAsks calls asked, from several goroutines, whenever a kubelet or an executor
// may have asked the manager for something, until ctx ends.
func (c *Client) WatchAsks(ctx context.Context, asked func()) {
	var watches sync.WaitGroup
	defer watches.Wait()
	s := c.servers[0]
	watches.Go(func() {
		follow(ctx, s.CertificatesV1().CertificateSigningRequests().Watch, "", func(e watch.Event) {
			if r, ok := e.Object.(*certificatesv1.CertificateSigningRequest); ok && e.Type == watch.Added && len(r.Status.Conditions) == 0 {
				asked()
			}
		})
	})
	follow(ctx, s.CoreV1().ConfigMaps(namespace).Watch, "metadata.name="+facts.NoticeName, func(e watch.Event) {
		if e.Type == watch.Modified {
			asked()
		}
	})
}

func follow(ctx context.Context, open func(context.Context, metav1.ListOptions) (watch.Interface, error), fields string, see func(watch.Event)) {
	for {
		bounded, cancel := context.WithTimeout(ctx, watchFor)
		if w, err := open(bounded, metav1.ListOptions{FieldSelector: fields}); err == nil {
			for e := range w.ResultChan() {
				see(e)
			}
		}
		cancel()
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchPause):
		}
	}
}
