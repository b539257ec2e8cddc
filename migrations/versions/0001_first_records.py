"""First records"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "installation",
        sa.Column("one", sa.Boolean(), nullable=False),
        sa.Column("mark", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("one", name="pk_installation"),
    )
    op.create_table(
        "projects", sa.Column("id", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("id", name="pk_projects")
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("alive_until", sa.Double(), nullable=False),
        sa.Column("trouble", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    op.create_table(
        "collections",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text()),
        sa.Column("report", sa.JSON()),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_collections_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_collections"),
    )
    op.create_table(
        "features",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_features_project_id"),
        sa.PrimaryKeyConstraint("project_id", "encoder", "digest", name="pk_features"),
    )
    op.create_table(
        "keys",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scopes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_keys_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
    )
    op.create_index("ix_keys_digest", "keys", ["digest"])
    op.create_table(
        "observations",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("external_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("label", sa.Text()),
        sa.Column("site", sa.Text()),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("photos", sa.JSON(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_observations_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_observations"),
    )
    op.create_index(
        "ix_observations_project_id_key_id_external_id", "observations", ["project_id", "key_id", "external_id"]
    )
    op.create_index("ix_observations_project_id_withdrawn_size", "observations", ["project_id", "withdrawn", "size"])
    op.create_table(
        "stamps",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_stamps_project_id"),
        sa.PrimaryKeyConstraint("project_id", "stamp", name="pk_stamps"),
    )
    op.create_table(
        "thumbnails",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("jpeg", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_thumbnails_project_id"),
        sa.PrimaryKeyConstraint("project_id", "digest", name="pk_thumbnails"),
    )
    op.create_table(
        "turns",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_turns_project_id"),
        sa.PrimaryKeyConstraint("project_id", name="pk_turns"),
    )
    op.create_table(
        "uploads",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("key_id", sa.Text()),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text()),
        sa.Column("finished", sa.Boolean(), nullable=False),
        sa.Column("tus_metadata", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_uploads_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
    )
    op.create_index("ix_uploads_expires_at", "uploads", ["expires_at"])
    op.create_table(
        "collection_observations",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("observation_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name="fk_collection_observations_collection_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["observation_id"], ["observations.id"], name="fk_collection_observations_observation_id"
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_collection_observations_project_id"),
        sa.PrimaryKeyConstraint("collection_id", "observation_id", name="pk_collection_observations"),
    )
    op.create_index("ix_collection_observations_observation_id", "collection_observations", ["observation_id"])
    op.create_table(
        "collection_uploads",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("upload_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name="fk_collection_uploads_collection_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_collection_uploads_project_id"),
        sa.ForeignKeyConstraint(["upload_id"], ["uploads.id"], name="fk_collection_uploads_upload_id"),
        sa.PrimaryKeyConstraint("collection_id", "role", name="pk_collection_uploads"),
    )
    op.create_index("ix_collection_uploads_upload_id", "collection_uploads", ["upload_id"])
    op.create_table(
        "examples",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name="fk_examples_collection_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_examples_project_id"),
        sa.PrimaryKeyConstraint("collection_id", "id", name="pk_examples"),
    )
    op.create_table(
        "jobs",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("key_id", sa.Text()),
        sa.Column("idempotency_key", sa.Text()),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("parent_id", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("plan", sa.JSON()),
        sa.Column("stage", sa.Text()),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("seconds_left", sa.Double()),
        sa.Column("waiting_for", sa.Text()),
        sa.Column("shards", sa.Integer(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["collection_id"], ["collections.id"], name="fk_jobs_collection_id"),
        sa.ForeignKeyConstraint(["parent_id"], ["jobs.id"], name="fk_jobs_parent_id", ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_jobs_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint(
            "project_id", "key_id", "idempotency_key", name="uq_jobs_project_id_key_id_idempotency_key"
        ),
    )
    op.create_index("ix_jobs_collection_id", "jobs", ["collection_id"])
    op.create_index("ix_jobs_project_id_status", "jobs", ["project_id", "status"])
    op.create_table(
        "sign_ins",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text()),
        sa.Column("link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name="fk_sign_ins_key_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_sign_ins_project_id"),
        sa.PrimaryKeyConstraint("digest", name="pk_sign_ins"),
    )
    op.create_table(
        "assignments",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("image_id", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("place", sa.JSON()),
        sa.Column("digest", sa.Text()),
        sa.Column("content_key", sa.Text(), nullable=False),
        sa.Column("box", sa.JSON()),
        sa.Column("filed_as", sa.Text()),
        sa.Column("given_label", sa.Text()),
        sa.Column("classes", sa.JSON(), nullable=False),
        sa.Column("site", sa.Text()),
        sa.Column("event", sa.Text()),
        sa.Column("evidence", sa.Integer()),
        sa.Column("human", sa.Boolean(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("truth", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("method_class", sa.Text()),
        sa.Column("method_confidence", sa.Double()),
        sa.Column("runner_up_class", sa.Text()),
        sa.Column("runner_up_chance", sa.Double()),
        sa.Column("unusualness", sa.Double()),
        sa.Column("unusual_rank", sa.Integer()),
        sa.Column("leaf", sa.Integer()),
        sa.Column("mark", sa.Text()),
        sa.Column("named_as", sa.Text()),
        sa.Column("class_id", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("label", sa.Text()),
        sa.Column("confidence", sa.Double()),
        sa.Column("likeness", sa.Double()),
        sa.Column("decided", sa.Boolean(), nullable=False),
        sa.Column("corrected", sa.Boolean(), nullable=False),
        sa.Column("typical_rank", sa.BigInteger(), nullable=False),
        sa.Column("doubtful_rank", sa.BigInteger(), nullable=False),
        sa.Column("correction_rank", sa.BigInteger()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_assignments_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_assignments_project_id"),
        sa.PrimaryKeyConstraint("job_id", "position", name="pk_assignments"),
    )
    op.create_index("ix_assignments_job_id_correction_rank", "assignments", ["job_id", "correction_rank"])
    op.create_index("ix_assignments_job_id_digest", "assignments", ["job_id", "digest"])
    op.create_index("ix_assignments_job_id_id", "assignments", ["job_id", "id"])
    op.create_index("ix_assignments_job_id_kind_position", "assignments", ["job_id", "kind", "position"])
    op.create_index("ix_assignments_job_id_label_position", "assignments", ["job_id", "label", "position"])
    op.create_index(
        "ix_assignments_job_id_label_typical_rank_kind", "assignments", ["job_id", "label", "typical_rank", "kind"]
    )
    op.create_index("ix_assignments_job_id_unusual_rank", "assignments", ["job_id", "unusual_rank"])
    op.create_table(
        "classes",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer()),
        sa.Column("name", sa.Text()),
        sa.Column("key", sa.Text()),
        sa.Column("human", sa.Boolean(), nullable=False),
        sa.Column("discovered", sa.Boolean(), nullable=False),
        sa.Column("position", sa.Integer()),
        sa.Column("vector", sa.LargeBinary()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("vouched", sa.Boolean(), nullable=False),
        sa.Column("named_by", sa.Integer()),
        sa.Column("closed_by", sa.Integer()),
        sa.Column("closed_as", sa.Text()),
        sa.Column("into", sa.Text()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_classes_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_classes_project_id"),
        sa.PrimaryKeyConstraint("job_id", "id", name="pk_classes"),
    )
    op.create_table(
        "decisions",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("key_name", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("undone_by", sa.Text()),
        sa.Column("undone_at", sa.DateTime(timezone=True)),
        sa.Column("sources", sa.JSON(), nullable=False),
        sa.Column("target", sa.Text()),
        sa.Column("made", sa.Boolean(), nullable=False),
        sa.Column("naming", sa.JSON()),
        sa.Column("cluster", sa.Text()),
        sa.Column("images", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_decisions_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_decisions_project_id"),
        sa.PrimaryKeyConstraint("job_id", "id", name="pk_decisions"),
    )
    op.create_table(
        "feature_uses",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_feature_uses_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_feature_uses_project_id"),
        sa.PrimaryKeyConstraint("job_id", "digest", name="pk_feature_uses"),
    )
    op.create_index("ix_feature_uses_project_id_digest", "feature_uses", ["project_id", "digest"])
    op.create_table(
        "job_collections",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["collection_id"], ["collections.id"], name="fk_job_collections_collection_id"),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_collections_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_job_collections_project_id"),
        sa.PrimaryKeyConstraint("job_id", "collection_id", name="pk_job_collections"),
    )
    op.create_index("ix_job_collections_collection_id", "job_collections", ["collection_id"])
    op.create_table(
        "marks",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("decision_id", sa.Integer(), nullable=False),
        sa.Column("class_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_marks_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_marks_project_id"),
        sa.PrimaryKeyConstraint("job_id", "position", "decision_id", name="pk_marks"),
    )
    op.create_index("ix_marks_job_id_decision_id", "marks", ["job_id", "decision_id"])
    op.create_table(
        "models",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("last_version", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_models_job_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_models_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sa.UniqueConstraint("project_id", "name", name="uq_models_project_id_name"),
    )
    op.create_index("ix_models_job_id", "models", ["job_id"])
    op.create_table(
        "runs",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("encoder", sa.Text()),
        sa.Column("predictor_key", sa.Text(), nullable=False),
        sa.Column("embedding_key", sa.Text(), nullable=False),
        sa.Column("other_columns", sa.JSON(), nullable=False),
        sa.Column("metrics", sa.JSON(), nullable=False),
        sa.Column("questions", sa.JSON(), nullable=False),
        sa.Column("tree", sa.JSON()),
        sa.Column("duplicates", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_runs_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_runs_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
    )
    op.create_index("ix_runs_job_id", "runs", ["job_id"])
    op.create_table(
        "tasks",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("shard", sa.Integer()),
        sa.Column("again", sa.Boolean(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("worked", sa.Double(), nullable=False),
        sa.Column("last_error", sa.Text()),
        sa.Column("leased_until", sa.Double()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_tasks_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_tasks_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
    )
    op.create_index("ix_tasks_job_id", "tasks", ["job_id"])
    op.create_table(
        "model_versions",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("classes", sa.JSON(), nullable=False),
        sa.Column("published_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_model_versions_job_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_model_versions_model_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_model_versions_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_model_versions"),
    )
    op.create_index("ix_model_versions_job_id", "model_versions", ["job_id"])
    op.create_index("ix_model_versions_model_id", "model_versions", ["model_id"])
    op.execute("INSERT INTO projects (id) VALUES ('default')")
