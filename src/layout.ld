/* Linux maps a program's code in blocks of 64 KiB or more, so code that never runs is resident all the same when it
   lies among code that does. Each line keeps together what a controller uses as a whole or not at all.

   The patterns match symbol names, in which each identifier follows its length. The digit after a crate leaves out
   the generic functions that it merely instantiated. The first match wins, and a stale pattern costs only memory. */
SECTIONS {
  /* Identical copies of these become one function under any of their names, so a name says nothing of its use */
  .text.merged : {
    *(.text.*13drop_in_place* .text.*7raw_vec* .text.*9smallsort* .text.*3ops* .text.*4node* .text.*_4http*)
    *(.text.*13with_capacity* .text.*4core3str* .text.*12maybe_uninit* .text.*16static_stability*)
    *(.text.*7FlatMap* .text.*7Flatten* .text.*5Chain*)
  }

  .text.occasional : {
    /* Explaining failures */
    *(.text.*19serde_path_to_error[0-9]*)
    *(.text.*5gimli[0-9]* .text.*14rustc_demangle[0-9]* .text.*11miniz_oxide[0-9]*)
    *(.text.*5Debug* .text.*8SdkError*)

    /* Sorting is compiled once for each type, and most of it serves long lists only */
    *(.text.*4sort6stable* .text.*4sort6shared* .text.*4sort8unstable*)

    /* Optional features */
    *(.text.*7webhook* .text.*11x509_parser[0-9]* .text.*5rcgen[0-9]*)
    *(.text.*11gateway_api* .text.*13listener_rule* .text.*3api7gateway* .text.*3lbc7gateway*)
    *(.text.*9auto_mode* .text.*14target_control* .text.*3api12class_params*)
    *(.text.*15aws_sdk_route53[0-9]* .text.*3lbc12certificates*)
    *(.text.*25aws_sdk_globalaccelerator[0-9]* .text.*11accelerator*)
    *(.text.*29aws_sdk_resourcegroupstagging[0-9]*)
    *(.text.*11aws_sdk_acm[0-9]*)
    *(.text.*13aws_sdk_wafv2[0-9]*)
    *(.text.*19aws_sdk_wafregional[0-9]*)
    *(.text.*14aws_sdk_shield[0-9]*)

    /* Ways to connect and authenticate */
    *(.text.*_2h2[0-9]*)
    *(.text.*5tls12*)
    *(.text.*13jsonpath_rust[0-9]* .text.*14regex_automata[0-9]* .text.*12regex_syntax[0-9]* .text.*12aho_corasick[0-9]*)
    *(.text.*11kube_client6client4auth* .text.*10ExecConfig* .text.*15ExecAuthCluster* .text.*18AuthProviderConfig*)
    *(.text.*11aws_sdk_sts[0-9]*)
    *(.text.*11aws_sdk_sso[0-9]* .text.*15aws_sdk_ssooidc[0-9]* .text.*10aws_config3sso*)

    /* AWS calls that few changes need */
    *(.text.*modify_listener* .text.*modify_target_group* .text.*modify_load_balancer* .text.*modify_ip_pools*)
    *(.text.*set_subnets* .text.*set_ip_address_type* .text.*capacity_reservation* .text.*trust_store*)
    *(.text.*listener_certificates* .text.*listener_attributes* .text.*balancer_attributes*)
    *(.text.*add_tags* .text.*remove_tags* .text.*delete_tags* .text.*account_limits*)
    *(.text.*delete_security_group* .text.*set_security_groups* .text.*delete_load_balancer* .text.*delete_listener*)

    /* The commands */
    *(.text.*17annotate_snippets[0-9]* .text.*13clap_complete[0-9]* .text.*14buffered_input*)
    *(.text.*5model6render* .text.*12multi_thread* .text.*3lbc3cli*)
  }
} INSERT AFTER .text;
