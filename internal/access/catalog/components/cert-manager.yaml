apiVersion: access.lemnos.dev/v1alpha1
kind: ComponentDescriptor
metadata:
  name: cert-manager
spec:
  version: 1.21.1
  namespace: cert-manager
  note: From the Helm chart with its default values, as the release cert-manager. Only a Helm hook uses cert-manager-startupapicheck.
  principals:
    - name: cert-manager
      grants:
        - rules:
            - {apiGroups: [""], resources: [events], verbs: [create, patch]}
            - {apiGroups: [""], resources: [pods, services], verbs: [get, list, watch, create, delete]}
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [acme.cert-manager.io], resources: [challenges, orders], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [acme.cert-manager.io], resources: [challenges/finalizers, orders/finalizers], verbs: [update]}
            - {apiGroups: [acme.cert-manager.io], resources: [challenges/status, orders/status], verbs: [update, patch]}
            - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
            - {apiGroups: [cert-manager.io], resources: [certificaterequests, certificates], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [cert-manager.io], resources: [certificaterequests/finalizers, certificates/finalizers, clusterissuers/finalizers, issuers/finalizers], verbs: [update]}
            - {apiGroups: [cert-manager.io], resources: [certificaterequests/status, certificates/status, clusterissuers/status, issuers/status], verbs: [update, patch]}
            - {apiGroups: [cert-manager.io], resources: [clusterissuers, issuers], verbs: [get, list, watch, update, patch]}
            - {apiGroups: [cert-manager.io], resources: [signers], resourceNames: ["clusterissuers.cert-manager.io/*", "issuers.cert-manager.io/*"], verbs: [approve]}
            - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [get, list, watch, update]}
            - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/status], verbs: [update, patch]}
            - {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: ["clusterissuers.cert-manager.io/*", "issuers.cert-manager.io/*"], verbs: [sign]}
            - {apiGroups: [gateway.networking.k8s.io], resources: [gateways, listenersets], verbs: [get, list, watch]}
            - {apiGroups: [gateway.networking.k8s.io], resources: [gateways/finalizers, httproutes/finalizers, listenersets/finalizers], verbs: [update]}
            - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, watch, create, update, delete]}
            - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch, create, update, delete]}
            - {apiGroups: [networking.k8s.io], resources: [ingresses/finalizers], verbs: [update]}
            - {apiGroups: [route.openshift.io], resources: [routes/custom-host], verbs: [create]}
        - namespaces: [kube-system]
          rules:
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [cert-manager-controller], verbs: [get, update, patch]}
    - name: cert-manager-cainjector
      grants:
        - rules:
            - {apiGroups: [""], resources: [events], verbs: [get, create, update, patch]}
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
            - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [get, list, watch, update, patch]}
            - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, update, patch]}
            - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list, watch, update, patch]}
            - {apiGroups: [cert-manager.io], resources: [certificates], verbs: [get, list, watch]}
        - namespaces: [kube-system]
          rules:
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [cert-manager-cainjector-leader-election, cert-manager-cainjector-leader-election-core], verbs: [get, update, patch]}
    - name: cert-manager-startupapicheck
      grants:
        - namespaces: [$namespace]
          rules:
            - {apiGroups: [cert-manager.io], resources: [certificaterequests], verbs: [create]}
    - name: cert-manager-webhook
      grants:
        - rules:
            - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
        - namespaces: [$namespace]
          rules:
            - {apiGroups: [""], resources: [secrets], verbs: [create]}
            - {apiGroups: [""], resources: [secrets], resourceNames: [cert-manager-webhook-ca], verbs: [get, list, watch, update]}
