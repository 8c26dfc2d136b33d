"""The top-level keys that each tool's result may have, over all families."""

_LARGEST = "largest_component_area_m2 largest_component_centroid largest_component_pixel_count largest_component_bbox"
_OBJECT_FILE = (
    "object_artifact_path object_artifact_kind object_artifact_sha256 object_artifact_bytes "
    "polygon_geometry_generated object_validation"
)
_OVERLAP = "overlap_pixels outside_reference_pixels overlap_pct_of_flood outside_reference_pct_of_flood"
_LAYER_STATISTICS = (
    "handle aoi_id modality units n_valid_pixels nan_pct mean median std min max percentiles mask_applied "
    "mask_pixel_count analysis_scope pixel_area_m2"
)
_TWO_SCENES = (
    "scenes greater_damage_scene higher_severe_pct_scene higher_severe_area_scene top_severe_pct_scene_ids "
    "top_severe_area_scene_ids severe_pct_comparison_status severe_area_comparison_status"
)
_ROUTES = "selection_contract ranking_contract graph_search_performed best"

_KEYS = {
    "ReadData": "source_input source_type role path_summary generated_quality_report generated_quality_report_handle",
    "PrepareScene": "mode requested_mode inputs allowed_slots core_slots extra_slots input_types input_sources "
    "input_roles input_path_status generated_quality_report_handles ready",
    "MeasureArea": "target unit area area_ha area_m2 source input_object_summary",
    "ExtractObjects": "target event_year mask_kind pixel_count total_area_ha area_m2 component_count "
    "largest_patch_pixels mask_path measurement_method fallback_used crs shape generated_quality_report object_count "
    f"total_area_m2 sample_objects polygon_count {_LARGEST} computed_flood_area_m2 computed_flood_percentage "
    f"top_3_grid_cells prediction_provenance component_raster_generated {_OBJECT_FILE}",
    "MapFlood": "requested_method method mask_source prediction_mask_generated mask_report mask_summary",
    "RenderMap": "style layers image_path render_manifest_path render_validation artifact exists render_provenance "
    "visualization_generated",
    "ComputeStats": "metrics region treecover2000_mean_pct canopy_class valid_pixel_count measurement_contract "
    "loss_year_histogram_ha analysis_window sar_vh_delta_db temporal_metadata_source primary_footprint target_handle "
    "target_date target_value target_valid_pixel_count target_source baseline_mean baseline_std baseline_years_used "
    f"n_baseline_observations z_score anomaly_class method target_statistic {_LAYER_STATISTICS} peak_no2 p95_no2 stats",
    "CompareSources": "compare optical sar hansen classification classification_rules concordance evidence thresholds "
    "aoi_id per_source pairwise_pct_delta pairwise_iou pairwise_state_agreement pairwise_categorical_kappa "
    "pairwise_correlation median_area_ha median_pct_delta score verdict agree agreement_class weakest_source metric "
    "score_contract median_pairwise_iou minimum_iou threshold_fit_split stress_mask_contract n_sources_used "
    "correlation_basis pairwise_correlation_details valid_correlation_pair_count required_correlation_pair_count "
    "undefined_correlation_pairs grid_signatures median_correlation minimum_median_correlation "
    f"require_all_pairs_defined available {_OVERLAP} reference reference_grid_validated reference_values mask_summary "
    "prediction_provenance source_spatial_means source_units source_train_z_scores source_intensity_states "
    "state_counts agreement_fraction required_agreement_fraction state_z_boundaries normalization_fit_split "
    "normalization_train_sample_ids",
    "DetectChange": "change window year loss_ha loss_area_ha_by_year tie_break_rule measurement_contract best_window "
    "drop_magnitude signal_used confidence selected_window_evidence epoch_series clearing_visible label "
    "change_window_contract evidence",
    "ClassifyChange": "rule label cause predicted_class confidence rules_fired false_positive_flags evidence "
    "change_window change_window_contract source treecover2000_mean_pct measurement_contract concordance thresholds",
    "ScoreHazard": "hazard scale vh_delta_db sar_vh_delta_db severity severity_contract severity_metric thresholds_db "
    f"{_LAYER_STATISTICS} by_class dominant_class dominant_fraction classification_contract tie_break_rule "
    "impact_footprint total_severe max_severe_in_cell concentration_score assessment concentration_status "
    "top_tied_quadrant_ids worst_quadrant tie_break_policy tie_break_applied per_quadrant_severe grid_used",
    "EstimateExposure": "aoi_id footprint_handle footprint_area_ha population_within_footprint "
    "population_within_buffer population_source distance_method asset_geometry_contract critical_infrastructure "
    "availability_status threshold_contract upstream_impact_footprint roads_with_flood_risk_path edge_count "
    "blocked_edges risky_edges mean_risk max_risk road_buffer_m risk_buffer_m status",
    "RankRegions": "by candidates candidate_count top_k ranked tie_break_policy top_tied_cell_ids top_tie "
    "all_candidates rank_field eligible_candidate_count excluded_unscored_cell_ids ranking_status "
    "highest_severe_area_quadrant severe_count severe_footprint_m2 severe_pct_in_quadrant dominant_damage "
    "top_k_quadrants all_quadrants highest_severity_cell severity_score building_count class_histogram top_k_cells",
    "PlanRoutes": f"objective avoid {_ROUTES} ranking_validation_status validated_route_count candidate_score_source "
    "candidate_geometry_source flood_risk_road_source route_groups selected_route nearest_reachable_shelter",
    "CompareRoutes": f"prefer requested_groups {_ROUTES} recommendation_emitted fastest_route safest_route "
    "balanced_route delta",
    "AssessDamage": "aggregation cell_count cells top_severe_cells eligible_scored_cell_count excluded_empty_cell_ids "
    "ranking_status filter polygon_source severe_count severe_building_count severe_footprint_m2 major_damage_area_m2 "
    f"destroyed_area_m2 area_method sample_severe_buildings {_TWO_SCENES} criterion scene_id disaster disaster_type "
    "gsd damage_distribution total_buildings classified_buildings unclassified_buildings damaged_count damaged_pct "
    "severe_pct severe_pct_denominator severe_pct_denominator_count severe_pct_status total_footprint_m2 "
    "damage_summary area_summary spatial_analysis mask_validation",
    "DescribeFlood": "metrics chip_id method prediction_threshold prediction_provenance computed_flood_percentage "
    "computed_flood_pixel_count computed_valid_pixel_count computed_flood_area_m2 computed_flood_area_km2 area_status "
    f"component_count polygon_count {_LARGEST} {_OBJECT_FILE} grid_4x4 top_3_grid_cells concentration_score "
    f"spatial_pattern {_OVERLAP}",
    "CompareScenes": f"by {_TWO_SCENES}",
}
RESULT_KEYS = {tool: tuple(keys.split()) for tool, keys in _KEYS.items()}
