# An ALB that Terraform owns, and that lends a band of rule priorities to each cluster.
# docs/guides/alb-from-terraform.md is the guide.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "vpc_id" {
  type = string
}

variable "subnet_ids" {
  description = "A public subnet in each zone that has nodes"
  type        = list(string)
}

variable "certificate_arn" {
  description = "The default certificate of port 443"
  type        = string
}

variable "bands" {
  description = "The rule priorities that each cluster may use, by the cluster's name"
  type        = map(string)
  default     = { prod = "2000-2999" }
}

resource "aws_lb" "edge" {
  name            = "edge"
  subnets         = var.subnet_ids
  security_groups = [aws_security_group.edge.id]

  # The consent. Without its tag, a cluster writes nothing to this load balancer.
  tags = { for cluster, band in var.bands : "aws-lbc/cluster/${cluster}" => band }
}

resource "aws_security_group" "edge" {
  name   = "edge"
  vpc_id = var.vpc_id

  dynamic "ingress" {
    for_each = [80, 443]
    content {
      protocol    = "tcp"
      from_port   = ingress.value
      to_port     = ingress.value
      cidr_blocks = ["0.0.0.0/0"]
    }
  }

  # Terraform removes AWS's default outbound rule, and without one the ALB reaches no pod.
  egress {
    protocol    = "tcp"
    from_port   = 0
    to_port     = 65535
    cidr_blocks = [data.aws_vpc.this.cidr_block]
  }
}

data "aws_vpc" "this" {
  id = var.vpc_id
}

resource "aws_lb_listener" "http" {
  load_balancer_arn = aws_lb.edge.arn
  port              = 80
  protocol          = "HTTP"

  default_action {
    type = "redirect"
    redirect {
      protocol    = "HTTPS"
      port        = "443"
      status_code = "HTTP_301"
    }
  }
}

resource "aws_lb_listener" "https" {
  load_balancer_arn = aws_lb.edge.arn
  port              = 443
  protocol          = "HTTPS"
  ssl_policy        = "ELBSecurityPolicy-TLS13-1-2-2021-06"
  certificate_arn   = var.certificate_arn

  default_action {
    type = "fixed-response"
    fixed_response {
      content_type = "text/plain"
      status_code  = "404"
    }
  }
}

# A route of Terraform's own. Its number is below every band, so no cluster can take its requests.
resource "aws_lb_listener_rule" "reports" {
  listener_arn = aws_lb_listener.https.arn
  priority     = 100

  condition {
    path_pattern {
      values = ["/reports/*"]
    }
  }

  action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.reports.arn
  }
}

resource "aws_lb_target_group" "reports" {
  name        = "reports"
  vpc_id      = var.vpc_id
  protocol    = "HTTP"
  port        = 8080
  target_type = "ip"
}

output "dns_name" {
  value = aws_lb.edge.dns_name
}
