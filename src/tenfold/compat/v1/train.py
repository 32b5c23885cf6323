"""`tf.compat.v1.train`: optimisers, learning rates and the global step."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.record_files import summary_iterator as summary_iterator
from tenfold._src.v1.saving.meta_graphs import export_meta_graph as export_meta_graph
from tenfold._src.v1.saving.objects import Checkpoint as Checkpoint
from tenfold._src.v1.saving.saver import (
    Saver as Saver,
    checkpoint_exists as checkpoint_exists,
    get_checkpoint_mtimes as get_checkpoint_mtimes,
    import_meta_graph as import_meta_graph,
    remove_checkpoint as remove_checkpoint,
    update_checkpoint_state as update_checkpoint_state,
)
from tenfold._src.v1.saving.warm_starts import (
    VocabInfo as VocabInfo,
    init_from_checkpoint as init_from_checkpoint,
    new_checkpoint_reader as _reader,
    warm_start as warm_start,
)
from tenfold._src.v1.training.coordinator import LooperThread as LooperThread
from tenfold._src.v1.training.decays import (
    cosine_decay as cosine_decay,
    cosine_decay_restarts as cosine_decay_restarts,
    exponential_decay as exponential_decay,
    inverse_time_decay as inverse_time_decay,
    linear_cosine_decay as linear_cosine_decay,
    natural_exp_decay as natural_exp_decay,
    noisy_linear_cosine_decay as noisy_linear_cosine_decay,
    piecewise_constant as piecewise_constant,
    polynomial_decay as polynomial_decay,
)
from tenfold._src.v1.training.hooks import (
    CheckpointSaverHook as CheckpointSaverHook,
    CheckpointSaverListener as CheckpointSaverListener,
    FeedFnHook as FeedFnHook,
    FinalOpsHook as FinalOpsHook,
    LoggingTensorHook as LoggingTensorHook,
    NanLossDuringTrainingError as NanLossDuringTrainingError,
    NanTensorHook as NanTensorHook,
    SecondOrStepTimer as SecondOrStepTimer,
    SessionRunArgs as SessionRunArgs,
    SessionRunContext as SessionRunContext,
    SessionRunHook as SessionRunHook,
    SessionRunValues as SessionRunValues,
    StepCounterHook as StepCounterHook,
    StopAtStepHook as StopAtStepHook,
    SummarySaverHook as SummarySaverHook,
)
from tenfold._src.v1.training.monitored import (
    ChiefSessionCreator as ChiefSessionCreator,
    MonitoredSession as MonitoredSession,
    MonitoredTrainingSession as MonitoredTrainingSession,
    Scaffold as Scaffold,
    SessionCreator as SessionCreator,
    SingularMonitoredSession as SingularMonitoredSession,
)
from tenfold._src.v1.training.optimizer import Optimizer as Optimizer
from tenfold._src.v1.training.optimizers import (
    AdadeltaOptimizer as AdadeltaOptimizer,
    AdagradDAOptimizer as AdagradDAOptimizer,
    AdagradOptimizer as AdagradOptimizer,
    AdamOptimizer as AdamOptimizer,
    FtrlOptimizer as FtrlOptimizer,
    GradientDescentOptimizer as GradientDescentOptimizer,
    MomentumOptimizer as MomentumOptimizer,
    ProximalAdagradOptimizer as ProximalAdagradOptimizer,
    ProximalGradientDescentOptimizer as ProximalGradientDescentOptimizer,
    RMSPropOptimizer as RMSPropOptimizer,
)
from tenfold._src.v1.training.session_manager import SessionManager as SessionManager
from tenfold._src.v1.training.steps import (
    assert_global_step as assert_global_step,
    create_global_step as create_global_step,
    get_global_step as get_global_step,
    get_or_create_global_step as get_or_create_global_step,
    global_step as global_step,
)
from tenfold._src.v1.training.supervisor import Supervisor as Supervisor, basic_train_loop as basic_train_loop
from tenfold._src.wire.model_protos import SaverDef as SaverDef

NewCheckpointReader = _reader

_publish(__name__)
