apiVersion: v2
name: aws-load-balancer-controller
description: Turns Ingresses, Services and Gateways into AWS load balancers. An independent reimplementation, not AWS's.
type: application
version: 0.2.0
appVersion: v0.2.0
# matchConditions on webhooks are stable from 1.30. The -0 admits versions such as 1.30.4-eks-a737599.
kubeVersion: ">=1.30.0-0"
keywords: [aws, eks, alb, nlb, ingress, gateway]
