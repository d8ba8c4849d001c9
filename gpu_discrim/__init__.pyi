from . import diagnostics as diagnostics
from . import rules as rules
from . import theory as theory
from .assessment.classes import Assessment as Assessment
from .assessment.nested import assess as assess
from .assessment.target import RegressionAssessment as RegressionAssessment
from .errors import BackendError as BackendError
from .errors import InputError as InputError
from .estimators.classifier import SubsetDiscriminantAnalysis as SubsetDiscriminantAnalysis
from .estimators.regressor import SubsetRegressor as SubsetRegressor
from .models.equation import Equation as Equation
from .models.loading import load as load
from .models.rule import Rule as Rule
from .report import plots as plots
from .rules import LogicalRules as LogicalRules
from .scheduling.plan import Plan as Plan
from .selection.candidates import Candidate as Candidate
from .selection.detection import detection_probability as detection_probability
from .selection.result import RegressionResult as RegressionResult
from .selection.result import SearchResult as SearchResult
from .selection.scoring import score as score
from .selection.searching import plan as plan
from .selection.searching import regress as regress
from .selection.searching import run as run
from .selection.searching import search as search
from .strategies.run import Progress as Progress

__version__: str
