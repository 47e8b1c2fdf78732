apiVersion: access.lemnos.dev/v1alpha1
kind: ComponentDescriptor
metadata:
  name: cilium
spec:
  version: 1.19.6
  namespace: kube-system
  note: From the Helm chart with its default values. Other values, such as those for Gateway API or L2 announcements, add rules.
  principals:
    - name: cilium
      grants:
        - rules:
            - {apiGroups: [""], resources: [endpoints, namespaces, nodes, pods, services], verbs: [get, list, watch]}
            - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
            - {apiGroups: [cilium.io], resources: [ciliumbgpadvertisements, ciliumbgpnodeconfigs, ciliumbgppeerconfigs, ciliumbgppeeringpolicies, ciliumcidrgroups, ciliumclusterwideenvoyconfigs, ciliumclusterwidenetworkpolicies, ciliumegressgatewaypolicies, ciliumendpointslices, ciliumenvoyconfigs, ciliuml2announcementpolicies, ciliumloadbalancerippools, ciliumlocalredirectpolicies, ciliumnetworkpolicies, ciliumnodeconfigs, ciliumpodippools], verbs: [list, watch]}
            - {apiGroups: [cilium.io], resources: [ciliumbgpnodeconfigs/status, ciliumendpoints/status, ciliuml2announcementpolicies/status], verbs: [patch]}
            - {apiGroups: [cilium.io], resources: [ciliumendpoints], verbs: [get, list, watch, create, patch, delete]}
            - {apiGroups: [cilium.io], resources: [ciliumidentities], verbs: [list, watch, create, update]}
            - {apiGroups: [cilium.io], resources: [ciliumnodes], verbs: [get, list, watch, create, update]}
            - {apiGroups: [cilium.io], resources: [ciliumnodes/status], verbs: [get, update]}
            - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
            - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch]}
        - namespaces: [$namespace]
          rules:
            - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
        - namespaces: [cilium-secrets]
          rules:
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
    - name: cilium-operator
      grants:
        - rules:
            - {apiGroups: [""], resources: [configmaps], resourceNames: [cilium-config], verbs: [patch]}
            - {apiGroups: [""], resources: [endpoints, namespaces, secrets, services], verbs: [get, list, watch]}
            - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
            - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
            - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
            - {apiGroups: [""], resources: [services/status], verbs: [update, patch]}
            - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, create]}
            - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [ciliumbgpadvertisements.cilium.io, ciliumbgpclusterconfigs.cilium.io, ciliumbgpnodeconfigoverrides.cilium.io, ciliumbgpnodeconfigs.cilium.io, ciliumbgppeerconfigs.cilium.io, ciliumcidrgroups.cilium.io, ciliumclusterwideenvoyconfigs.cilium.io, ciliumclusterwidenetworkpolicies.cilium.io, ciliumegressgatewaypolicies.cilium.io, ciliumendpoints.cilium.io, ciliumendpointslices.cilium.io, ciliumenvoyconfigs.cilium.io, ciliumgatewayclassconfigs.cilium.io, ciliumidentities.cilium.io, ciliuml2announcementpolicies.cilium.io, ciliumloadbalancerippools.cilium.io, ciliumlocalredirectpolicies.cilium.io, ciliumnetworkpolicies.cilium.io, ciliumnodeconfigs.cilium.io, ciliumnodes.cilium.io, ciliumpodippools.cilium.io], verbs: [update]}
            - {apiGroups: [cilium.io], resources: [ciliumbgpadvertisements, ciliumbgpnodeconfigs, ciliumbgppeerconfigs, ciliumenvoyconfigs], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [cilium.io], resources: [ciliumbgpclusterconfigs, ciliumbgpnodeconfigoverrides, ciliumbgppeeringpolicies, ciliumloadbalancerippools], verbs: [get, list, watch]}
            - {apiGroups: [cilium.io], resources: [ciliumbgpclusterconfigs/status, ciliumbgppeerconfigs/status, ciliumnodes/status], verbs: [update]}
            - {apiGroups: [cilium.io], resources: [ciliumclusterwidenetworkpolicies, ciliumnetworkpolicies], verbs: [get, list, watch, create, update, patch, deletecollection]}
            - {apiGroups: [cilium.io], resources: [ciliumclusterwidenetworkpolicies/status, ciliumnetworkpolicies/status], verbs: [update, patch]}
            - {apiGroups: [cilium.io], resources: [ciliumendpoints], verbs: [list, watch, delete]}
            - {apiGroups: [cilium.io], resources: [ciliumendpointslices], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
            - {apiGroups: [cilium.io], resources: [ciliumidentities], verbs: [list, watch, update, delete]}
            - {apiGroups: [cilium.io], resources: [ciliumloadbalancerippools/status], verbs: [patch]}
            - {apiGroups: [cilium.io], resources: [ciliumnodes], verbs: [get, list, watch, create, update, delete]}
            - {apiGroups: [cilium.io], resources: [ciliumpodippools], verbs: [get, list, watch, create]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
            - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
        - namespaces: [$namespace]
          rules:
            - {apiGroups: [apps], resources: [daemonsets], verbs: [get, list, watch, create, delete]}
        - namespaces: [cilium-secrets]
          rules:
            - {apiGroups: [""], resources: [secrets], verbs: [create, update, patch, delete]}
