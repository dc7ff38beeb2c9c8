#include <Eigen/Dense>
Eigen::MatrixXd svd(const Eigen::MatrixXd &a)
{
    return Eigen::BDCSVD<Eigen::MatrixXd>(a, Eigen::ComputeThinU).matrixU();
}
